"""Writing outputs without ever losing a file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ramankit.errors import UsageError

StrPath = str | os.PathLike[str]


def check_output(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace an input."""
    path = Path(path)
    if path.is_dir():
        raise UsageError(f"{path}: is a folder; name a file to write")
    if not path.parent.is_dir():
        raise UsageError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise UsageError(f"{path}: no permission to write in {path.parent}")
    if path.exists() and any(Path(source).exists() and path.samefile(source) for source in inputs):
        raise UsageError(f"{path}: is also an input; choose another name for the output")


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Give a hidden path beside `path`, which replaces `path` only if the block succeeds."""
    path = Path(path).resolve()
    if path.exists() and not path.is_file():  # A device or a pipe must be written to, never replaced.
        yield path
        return
    draft = path.with_name(f".{os.urandom(4).hex()}.part.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
