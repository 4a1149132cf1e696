"""MLROD: minerals for training, and rocks with and without dust for testing, in 41 tables with their own axes."""

import csv
import re
from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path

from ramankit.spectra import Spectra
from ramankit.train.datasets.dataset import Dataset, Published, class_name, head, read_table

LABELS = (
    *("Quartz", "Albite", "Hornblende", "Biotite", "Muscovite", "Forsterite", "Augite", "Enstatite", "Anorthite"),
    *("Microcline", "Calcite", "Gypsum", "Quartz+Albite", "Forsterite+Augite", "Forsterite+Albite", "Dust"),
)
NAME = re.compile(r"[a-z0-9]+_(train|test)_.*\.csv")
LISTING = files(__package__).joinpath("mlrod_files.csv").read_text(encoding="utf-8")


class Mlrod(Dataset):
    name = "mlrod"
    credit = "Berlanga et al. 2022, doi 10.48484/PWRB-R137, CC BY-NC"
    page = "https://odr.io/MLROD"
    files = tuple(
        Published(row["name"], f"https://www.odr.io/view/downloadfile/{row['odr_id']}", int(row["spectra"]))
        for row in csv.DictReader(LISTING.splitlines())
    )

    def candidates(self, root: Path) -> Iterator[Traversable]:
        """The published names, and others like them whose header shows that they are not somebody's own tables."""
        published = {self.canonical(file.name) for file in self.files}
        for path in sorted(root.rglob("*")):
            name = self.canonical(path.name)
            if NAME.fullmatch(name) and path.is_file() and (name in published or b"og-idx" in head(path)):
                yield path

    def canonical(self, name: str) -> str:
        return name.lower().removeprefix("l_raw_")

    def read(self, file: Traversable, *companions: Traversable) -> Spectra:
        return read_table(file, lambda number: class_name(number, LABELS, file))
