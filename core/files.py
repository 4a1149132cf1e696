"""Writing outputs without ever losing a file."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from ramankit.errors import RamanError, UsageError

StrPath = str | os.PathLike[str]

MODEL_SUFFIXES = (".onnx", ".pt")
OUT_OF_SPACE = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)


def check_output(
    path: StrPath, inputs: Iterable[StrPath] = (), replaceable: Callable[[Path], bool] | None = None
) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace what it must not.

    That is an input, or an existing file that is not `replaceable`: by default, a model or a checkpoint.
    """
    path = Path(path)
    try:
        if path.is_dir():
            raise UsageError(f"{path}: is a folder; name a file to write")
        if not path.parent.is_dir():
            raise UsageError(f"{path}: the folder {path.parent} does not exist")
        if path.exists() and any(os.path.exists(source) and path.samefile(source) for source in inputs):  # noqa: PTH110
            raise UsageError(f"{path}: is also an input; choose another name for the output")
        if path.is_file():
            if path.stat().st_size and not (replaceable(path) if replaceable else is_no_model(path)):
                raise UsageError(f"{path}: is another kind of file, and would be lost; move it, or choose another name")
            path.open("r+b").close()  # Fails if it is read-only, or on Windows if it is open in Excel.
        if not _is_special(path):
            (probe := _hidden(path.resolve())).touch()
            probe.unlink()
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {_cause(error)}") from error


def is_no_model(path: Path) -> bool:
    return path.suffix.lower() not in MODEL_SUFFIXES


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Give a hidden path beside `path`, which replaces `path` only if the block succeeds."""
    with atomic_set([path]) as (draft,):
        yield draft


@contextmanager
def atomic_set(paths: Sequence[StrPath]) -> Iterator[list[Path]]:
    """Like `atomic`, for files that belong together: all are replaced, in this order, or none is.

    If one cannot be replaced, the old files stay, and the new ones are kept under other names.
    """
    # A device or a pipe must be written to, never replaced.
    targets = [Path(path) if _is_special(Path(path)) else Path(path).resolve() for path in paths]
    drafts = [target if _is_special(target) else _hidden(target) for target in targets]
    moves = {draft: target for draft, target in zip(drafts, targets, strict=True) if draft != target}
    backups = {target: _hidden(target) for target in list(moves.values())[:-1] if target.exists()}
    try:
        yield drafts
        for draft in moves:
            with draft.open("r+b") as file:
                os.fsync(file.fileno())  # Or a power cut could leave an empty file under the final name.
        for target, backup in backups.items():
            shutil.copy2(target, backup)
    except BaseException as error:
        _remove([*moves, *backups.values()])
        if isinstance(error, OSError) and error.errno in OUT_OF_SPACE:
            raise RamanError(f"{paths[-1]}: was not written: {_cause(error)}") from error
        raise
    _replace_all(moves, backups)
    _remove(backups.values())


def write_text(path: StrPath, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def spare_names(paths: Sequence[Path]) -> list[Path]:
    """Free names beside `paths`: model.onnx and model.pt become model.new.onnx and model.new.pt."""
    cut = len(min((path.stem for path in paths), key=len))
    marks = (f".new{number if number > 1 else ''}" for number in count(1))
    options = ([path.with_name(path.name[:cut] + mark + path.name[cut:]) for path in paths] for mark in marks)
    return next(names for names in options if not any(name.exists() for name in names))


def _replace_all(moves: dict[Path, Path], backups: dict[Path, Path]) -> None:
    done = []
    try:
        for draft, target in moves.items():
            draft.replace(target)
            done.append(draft)
    except OSError as error:
        kept = []
        for (draft, final), spare in zip(moves.items(), spare_names(list(moves.values())), strict=True):
            new = final if draft in done else draft
            with suppress(OSError):
                new = new.rename(spare)
                if draft in done and final in backups:
                    backups[final].rename(final)
            kept.append(str(new))
        _remove(backup for final, backup in backups.items() if final.exists())
        raise RamanError(
            f"{target}: cannot be replaced ({_cause(error)}); is it open in another program? "
            f"The new results are in {', '.join(kept)}"
        ) from error


def _hidden(path: Path) -> Path:
    return path.with_name(f".{os.urandom(4).hex()}.part.{path.name}")


def _is_special(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
