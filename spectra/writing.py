"""Writing spectra as wide CSV."""

import csv
import gzip

from ramankit.files import StrPath, atomic
from ramankit.text import spreadsheet_cell

from .spectrum import Spectra


def write(path: StrPath, spectra: Spectra) -> None:
    text = {name: cells for name, cells in (("label", spectra.labels), ("group", spectra.groups)) if cells}
    opener = gzip.open if str(path).endswith(".gz") else open
    with atomic(path) as draft, opener(draft, "wt", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*text, *spectra.axis])
        for index, row in enumerate(spectra.intensities):
            writer.writerow([*(spreadsheet_cell(cells[index]) for cells in text.values()), *row])
