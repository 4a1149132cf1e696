"""Reading files, folders and manifests."""

import csv
import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ramankit.errors import RamanError
from ramankit.files import StrPath

from .options import ReadOptions
from .spectrum import Axis, Spectra, Unreadable

Paths = StrPath | Iterable[StrPath]


def input_files(paths: Paths) -> list[Path]:
    return [Path(path) for path in (paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths])]


def read(path: StrPath, options: ReadOptions | None = None, **fields: Any) -> Spectra:
    try:
        with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        first = sum(name in ("label", "group") for name in header)
        text = {f"{name}s": [row[column] for row in rows] for column, name in enumerate(header[:first])}
        return Spectra(header[first:], np.array([row[first:] for row in rows], np.float32), source=str(path), **text)
    except (OSError, ValueError) as error:
        raise RamanError(f"{path}: {error}") from error


def stream(paths: Paths, options: ReadOptions | None = None) -> Iterator[Spectra | Unreadable]:
    for path in input_files(paths):
        try:
            yield read(path, options)
        except RamanError as error:
            yield Unreadable(str(path), str(error.__cause__ or error))


def stored_axis(path: StrPath, options: ReadOptions | None = None) -> Axis:
    return read(path, options).axis
