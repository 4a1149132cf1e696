"""Bacteria-ID: 30 isolates, as NumPy arrays of spectra, labels and shifts, loose or in the publisher's zip."""

import zipfile
from collections.abc import Iterator
from importlib.resources.abc import Traversable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError
from ramankit.spectra import Spectra
from ramankit.train.datasets.dataset import Dataset, Published, class_name

ISOLATES = (
    *("C. albicans", "C. glabrata", "K. aerogenes", "E. coli 1", "E. coli 2", "E. faecium", "E. faecalis 1"),
    *("E. faecalis 2", "E. cloacae", "K. pneumoniae 1", "K. pneumoniae 2", "P. mirabilis", "P. aeruginosa 1"),
    *("P. aeruginosa 2", "MSSA 1", "MSSA 3", "MRSA 1 (isogenic)", "MRSA 2", "MSSA 2", "S. enterica"),
    *("S. epidermidis", "S. lugdunensis", "S. marcescens", "S. pneumoniae 2", "S. pneumoniae 1", "S. sanguinis"),
    *("Group A Strep.", "Group B Strep.", "Group C Strep.", "Group G Strep."),
)
ARCHIVE = "https://www.dropbox.com/sh/gmgduvzyl5tken6/AABtSWXWPjoUBkKyC2e7Ag6Da?dl=1"
CONTENTS = (
    ("wavenumbers.npy", None, "22e11b897a4a7ddbf1dfe3a8067ff68906655cde569a667f7978636760d104f7"),
    ("X_reference.npy", 60_000, "80040a919a6346b410745322b5593227823c77fb9ea4ae9b4bf7f4aef2a07e45"),
    ("y_reference.npy", None, "f7458e2a5256ae828c6c00d93cd5e6b9f7d04a455860c77382408b04943ac85f"),
    ("X_finetune.npy", 3_000, "361acaf2fa8fe868c90c33d3321a6045c1ea6be915c5dafae8a3d41a9bb900ad"),
    ("y_finetune.npy", None, "aece34e11169d5cd9d13124b666d3e4d69f38f582817bcf66218abf6a9d55edb"),
    ("X_test.npy", 3_000, "ec43c85b44bf71ed6fabfcb4ddfde3d751d85e5a96be1fed9bb2b9ab1cd1f6e4"),
    ("y_test.npy", None, "aece34e11169d5cd9d13124b666d3e4d69f38f582817bcf66218abf6a9d55edb"),
)


class BacteriaId(Dataset):
    name = "bacteria-id"
    credit = "Ho et al. 2019"
    page = "https://github.com/csho33/bacteria-ID"
    files = tuple(Published(name, ARCHIVE, spectra, sha256, zipped=True) for name, spectra, sha256 in CONTENTS)

    def candidates(self, root: Path) -> Iterator[Traversable]:
        loose = list(super().candidates(root))
        yield from loose
        missing = {self.canonical(file.name) for file in self.files} - {self.canonical(path.name) for path in loose}
        for archive in filter(zipfile.is_zipfile, sorted(root.rglob("*.zip")) if missing else ()):
            yield from (member for member in members(archive) if self.canonical(member.name) in missing)

    def companions(self, name: str) -> list[str]:
        return [f"y{name[1:]}", "wavenumbers.npy"]

    def read(self, file: Traversable, *companions: Traversable) -> Spectra:
        rows, numbers, shifts = map(_array, (file, *companions))
        labels = [class_name(number, ISOLATES, companions[0]) for number in numbers.ravel()]
        try:
            return Spectra(shifts.ravel(), rows, labels)
        except RamanError as error:
            raise RamanError(f"{file}: {error}") from error


def members(archive: Path) -> list[zipfile.Path]:
    opened = zipfile.ZipFile(archive)
    return [zipfile.Path(opened, name) for name in opened.namelist()]


def _array(file: Traversable) -> NDArray[np.float64]:
    try:
        with file.open("rb") as stream:
            return np.lib.format.read_array(stream, allow_pickle=False)
    except ValueError as error:
        raise RamanError(f"{file}: is cut short, or is not a NumPy array of numbers ({error})") from error
