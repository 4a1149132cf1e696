"""Finding a data set's files anywhere under a folder, and reading them through an HDF5 cache."""

import hashlib
import logging
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from importlib.resources.abc import Traversable
from io import BufferedReader
from pathlib import Path
from typing import cast

from ramankit import __version__
from ramankit.errors import RamanError
from ramankit.spectra import Spectra, read, write
from ramankit.text import counted
from ramankit.train.datasets.dataset import Dataset, is_web_page

log = logging.getLogger(__name__)


class LocalCopy:
    """What there is of a data set under `root`."""

    def __init__(self, dataset: Dataset, root: Path, cache: Path) -> None:
        self.dataset, self.root, self.cache = dataset, root, cache / dataset.name
        self.published = {dataset.canonical(file.name): file for file in dataset.files}
        self.found: dict[str, list[Traversable]] = defaultdict(list)
        for file in dataset.candidates(root):
            self.found[dataset.canonical(file.name)].append(file)
        self.digests: dict[str, str] = {}
        self.differences: list[str] = []  # From the published counts

    def read(self, patterns: Sequence[str]) -> Iterator[Spectra]:
        """The spectra in the files whose names match, a file at a time."""
        wanted = [self.dataset.canonical(pattern) for pattern in patterns]
        names = sorted(name for name in {*self.found, *self.published} if any(fnmatchcase(name, p) for p in wanted))
        present = [name for name in names if name in self.found]
        if not present:
            raise self._missing(" or ".join(patterns))
        distinct = {self._digest(name): name for name in reversed(present)}  # A second download counts once.
        total = 0
        for name in sorted(distinct.values()):
            spectra = self._cached(name)
            total += len(spectra)
            yield spectra
        published = [self.published[name].spectra or 0 for name in names if name in self.published]
        difference = (
            f"{', '.join(patterns)}: found {counted(total, 'spectrum', 'spectra')} in "
            f"{counted(len(distinct), 'file')}, where {self.dataset.name} has {sum(published):,} in {len(published)}"
        )
        if (total, len(distinct)) != (sum(published), len(published)) and difference not in self.differences:
            self.differences.append(difference)
            log.warning("%s", difference)

    def _cached(self, name: str) -> Spectra:
        sources = [name, *self.dataset.companions(name)]
        key = hashlib.sha256(" ".join([__version__, *map(self._digest, sources)]).encode()).hexdigest()
        path = self.cache / name / f"{key[:16]}.h5"
        files = [self.found[source][0] for source in sources]
        if path.exists():
            with suppress(RamanError):  # A damaged entry is rebuilt.
                return replace(read(path), source=str(files[0]), groups=None)
        spectra = self.dataset.read(*files)
        path.parent.mkdir(parents=True, exist_ok=True)
        for outdated in path.parent.glob("*.h5"):
            outdated.unlink()
        write(path, spectra)
        return replace(spectra, source=str(files[0]))

    def _digest(self, name: str) -> str:
        """The hash of a file's content: dates and sizes can stay the same while the content changes."""
        if name not in self.found:
            raise self._missing(self.published[name].name if name in self.published else name)
        if name not in self.digests:
            first, *copies = self.found[name]
            if is_web_page(first):
                raise RamanError(f"{first}: is a web page, not data; download it again at {self.dataset.page}")
            self.digests[name] = sha256(first)
            for copy in copies:
                if sha256(copy) != self.digests[name]:
                    raise RamanError(f"{first} and {copy} differ; keep one of them under {self.root}")
        return self.digests[name]

    def _missing(self, name: str) -> RamanError:
        return RamanError(
            f"{self.root}: holds no {name}. Get it with `raman-train fetch {self.dataset.name} --data {self.root}`, "
            "or leave this task out with --tasks"
        )


def sha256(file: Traversable) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(cast(BufferedReader, stream), "sha256").hexdigest()
    except (zipfile.BadZipFile, zlib.error) as error:
        raise RamanError(f"{file}: the archive is damaged ({error})") from error
