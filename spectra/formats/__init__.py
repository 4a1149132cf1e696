"""Telling a file's format from its first bytes. A format's module is imported only when a file needs it."""

import gzip
import io
import re
from collections.abc import Callable, Iterator
from importlib import import_module
from types import SimpleNamespace
from typing import Any, cast

import numpy as np

from ramankit.errors import RamanError

from ..limits import check_expansion
from ..options import ReadOptions
from ..spectrum import NoSpectraError, Recording
from ..tables import read_table
from ..tables.text import UTF16_MARKS, chunks

# Each module has `read(path, options) -> Iterator[Recording]`.
BINARY = {
    b"WDF1": "renishaw",
    b"\n\n\xfe\xfe": "opus",
    b"Spectral Data File": "omnic",
    b"MATLAB 5": "matlab",
    b"MATLAB 7.3": "hdf5",
    b"\x89HDF": "hdf5",
    b"\x93NUMPY": "npy",
}
BINARY_BY_SUFFIX = {".spc": "galactic", ".npz": "npy", ".xlsx": "excel", ".xlsm": "excel", ".mat": "matlab"}
# Each module has `read(text) -> Iterator[Recording]`.
TEXT = {
    "jcamp": re.compile(rb"## *(JCAMP|XYDATA|XYPOINTS|PEAK ?TABLE)[^=\r\n]{0,20}=", re.IGNORECASE),
    "metrohm": re.compile(rb'(?<![^\r\n])"?Intensities"?[,;\t]"'),
}
NOT_READ = {
    (".l6s", ".l6m", ".l6v", ".ngs", ".ngc"): ("Horiba LabSpec", "text or SPC"),
    (".spe",): ("Princeton SPE", "CSV or SPC"),
    (".wip", ".wid"): ("WITec Project", "a text table, SPC or MATLAB"),
    (".wxd",): ("Renishaw WiRE 2 and 3", "text, SPC or WDF"),
    (".sif",): ("Andor SIF", "ASCII or SPC"),
    (".spg", ".srs", ".map", ".mapx"): ("Thermo OMNIC group, series or map", "SPA, SPC or CSV"),
    (".jws",): ("JASCO JWS", "text or JCAMP-DX"),
    (".sp", ".fsm"): ("PerkinElmer", "ASCII, SPC or JCAMP-DX"),
    (".xls", ".ods"): ("older Excel or OpenDocument", "xlsx or CSV"),
    (".pkl", ".pickle"): ("Python pickle", "npz, HDF5 or CSV"),
    (".parquet", ".feather"): ("Arrow", "CSV or HDF5"),
    (".zip", ".tar", ".tgz", ".7z", ".rar", ".bz2", ".xz"): ("archive", "the files in it"),
}
REFUSALS = {suffix: refusal for suffixes, refusal in NOT_READ.items() for suffix in suffixes}
BUFFER = 2**16  # Bytes. Most files are smaller, and are read in one go.
PACKED_READ = 2**14  # Bytes
MAGIC = tuple(BINARY)
SUFFIX = re.compile(r"(\.\w+?)(\.gz)?$", re.IGNORECASE)
KEYED = re.compile(rb"\W*?(##|\$\$|Name)")  # How the texts in TEXT start
MARKUP = re.compile(rb'(?:\xef\xbb\xbf)?\s*+(?:(?P<JSON>\{\s*"|\[\s*[\[{])|(?P<XML><\?xml))')


def suffix_of(path: str) -> str:
    """A file's extension in lower case, without any .gz."""
    found = SUFFIX.search(path, len(path) - 12)
    return found[1].lower() if found else ""


def recordings(path: str, options: ReadOptions) -> Iterator[Recording]:
    """Everything in one file, as stored."""
    with open(path, "rb", BUFFER) as file:  # noqa: PTH123
        start, read, packed = opened(cast(io.BufferedReader, file))
        if start.startswith(MAGIC) or (b"\0" in start[:4096] and not start.startswith(UTF16_MARKS)):
            found = _binary(path, start, packed, options)
            # Damaged numbers are reported as such later, so NumPy need not warn of them.
            yield from iter(np.errstate(all="ignore")(lambda: next(found, None)), None)
            return
        text = chunks(start, read)
        if start.startswith(UTF16_MARKS):
            start = start[2:].replace(b"\0", b"")
        if markup := MARKUP.match(start):
            raise NoSpectraError(
                f"the {markup.lastgroup} format is not read; export CSV, text, SPC or JCAMP-DX instead"
            )
        for name, pattern in TEXT.items() if KEYED.match(start) else ():
            if pattern.search(start):
                yield from import_module(f"{__name__}.{name}").read(b"".join(text).decode())
                return
        yield from read_table(text, options)


def opened(file: io.BufferedReader) -> tuple[bytes, Callable[[int], bytes], bool]:
    """A file's first bytes, a function that reads on, and whether both come out of gzip."""
    if not file.peek(2).startswith(b"\x1f\x8b"):
        return file.read(BUFFER), file.read, False
    # Left alone, gzip reads so far ahead that the first megabytes would seem less compressed than they are.
    source: Any = SimpleNamespace(read=lambda size: file.read(min(size, PACKED_READ)))
    unpacked = gzip.GzipFile(fileobj=source, mode="rb")

    def read(size: int) -> bytes:
        data = unpacked.read(size)
        if file.seekable():
            check_expansion(unpacked.tell(), file.tell())
        return data

    return read(BUFFER), read, True


def _binary(path: str, start: bytes, packed: bool, options: ReadOptions) -> Iterator[Recording]:
    suffix = suffix_of(path)
    module = next((name for magic, name in BINARY.items() if start.startswith(magic)), BINARY_BY_SUFFIX.get(suffix))
    if module and packed:
        raise RamanError("only text is read from gzip; unpack this file first")
    if module:
        return import_module(f"{__name__}.{module}").read(path, options)  # type: ignore[no-any-return]
    if suffix in REFUSALS:
        raise RamanError("the {} format is not read; export or use {} instead".format(*REFUSALS[suffix]))
    raise NoSpectraError("is neither text nor a known format; export it as text, SPC or JCAMP-DX")
