"""NumPy's .npy and .npz. Arrays of Python objects are never unpickled."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ramankit.errors import RamanError

from ..limits import check_expansion
from ..options import ReadOptions
from ..spectrum import Recording
from .arrays import read_arrays


def read(path: str, options: ReadOptions) -> Iterator[Recording]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            arrays = {name: loaded[name] for name in loaded.dtype.names or ()} or {"array": loaded}
        else:
            with loaded:
                check_expansion(sum(member.file_size for member in loaded.zip.infolist()), Path(path).stat().st_size)
                arrays = {name: np.asarray(array) for name, array in loaded.items()}
    except ValueError as error:
        if "object" not in str(error).lower():
            raise
        raise RamanError("holds Python objects, which are unsafe to load; save text with .astype(str)") from error
    return read_arrays(arrays, options)
