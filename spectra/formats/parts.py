"""Files of several independent parts, such as sheets, of which only some may hold spectra."""

from collections.abc import Iterable, Iterator

from ramankit.errors import RamanError

from ..axes import MIN_POINTS, shifts
from ..options import ReadOptions
from ..remarks import joined, left_out
from ..spectrum import NoSpectraError, Recording


def read_parts(
    kind: str, parts: Iterable[tuple[str, Iterable[Recording]]], options: ReadOptions
) -> Iterator[Recording]:
    """The spectra of each named part. One that has none is left out with a remark, unless all are like that."""
    failures: dict[str, RamanError] = {}
    any_read = False
    for name, part in parts:
        try:
            recordings = list(part)
            for recording in recordings:
                if len(recording.rows) and (not options.axis or len(recording.axis) < MIN_POINTS):
                    shifts(recording, options, None)
        except RamanError as error:
            failures[name] = error
        else:
            any_read = True
            yield from recordings
    if not any_read:
        errors = sorted(failures.values(), key=lambda error: isinstance(error, NoSpectraError))
        raise errors[0] if errors else NoSpectraError("the file is empty")
    if failures:
        yield Recording.of_remark(joined(*(left_out(kind, [name], str(error)) for name, error in failures.items())))
