"""What the loader and the downloader need to know about a published data set."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from pathlib import Path

from ramankit.errors import RamanError
from ramankit.spectra import ReadOptions, Spectra, read


@dataclass(frozen=True)
class Published:
    """One file of a data set."""

    name: str
    url: str
    spectra: int | None = None  # None for a file of labels or shifts
    sha256: str | None = None
    size: int | None = None
    zipped: bool = False  # `url` gives an archive that holds the file
    md5_record: str | None = None  # A figshare record that lists the file's MD5


class Dataset(ABC):
    name: str
    credit: str
    page: str  # Where to go with a browser
    files: Sequence[Published]

    def candidates(self, root: Path) -> Iterator[Traversable]:
        """Every file under `root` that may belong to this set."""
        names = {self.canonical(file.name) for file in self.files}
        return (path for path in sorted(root.rglob("*")) if self.canonical(path.name) in names and path.is_file())

    def canonical(self, name: str) -> str:
        """One spelling for all the names that a file goes by."""
        return name.lower()

    def companions(self, name: str) -> list[str]:
        """The other files that are needed to read the spectra in this one."""
        return []

    @abstractmethod
    def read(self, file: Traversable, *companions: Traversable) -> Spectra: ...


def read_table(file: Traversable, label: Callable[[str], str] = str) -> Spectra:
    """A wide CSV with a label column."""
    table = read(str(file), ReadOptions(unit="cm-1", layout="rows"))
    if table.labels is None:
        raise RamanError(f"{file}: has no label column")
    return Spectra(table.axis, table.intensities, [label(text) for text in table.labels])


def class_name(number: str | float, names: Sequence[str], file: Traversable) -> str:
    try:
        return names[range(len(names)).index(float(number))]  # type: ignore[arg-type]
    except ValueError:
        raise RamanError(f"{file}: the label {number} is not a whole number from 0 to {len(names) - 1}") from None


def is_web_page(file: Traversable) -> bool:
    """Sites answer scripts with a CAPTCHA or a login page, under status 200 and the name of the data."""
    return head(file).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<")


def head(file: Traversable) -> bytes:
    with file.open("rb") as stream:
        return stream.read(1024)
