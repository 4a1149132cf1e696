"""Telling the user what a reader left out or assumed. No column, sheet or cell is dropped in silence."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from ramankit.text import counted

log = logging.getLogger(__name__)

MAX_NAMES = 30


def left_out(kind: str, names: Iterable[str], advice: str = "") -> str:
    """Such as "left out the columns 'Dark', 'Raw'", or nothing if there are no names."""
    names = [repr(name.strip()[:60]) for name in dict.fromkeys(names)]
    if not names:
        return ""
    more = f" and {len(names) - MAX_NAMES:,} more" if len(names) > MAX_NAMES else ""
    return f"left out the {kind}{'s' * (len(names) > 1)} {', '.join(names[:MAX_NAMES])}{more}" + (
        f" ({advice})" if advice else ""
    )


def column_name(headings: Sequence[str], column: int) -> str:
    """A column's heading, or else its number from 1."""
    return (headings[column].strip() if column < len(headings) else "") or f"no. {column + 1}"


def grouped_by(heading: str) -> str:
    return f"grouped the spectra by {heading.strip()!r} (--group-column chooses another)"


def not_numbers(cells: Counter[str]) -> str:
    if not cells:
        return ""
    examples = ", ".join(repr(cell) for cell, _ in cells.most_common(3))
    return f"took {counted(cells.total(), 'cell')} with no number for missing: {examples}" + ", ..." * (len(cells) > 3)


def joined(*remarks: str) -> str:
    return "; ".join(filter(None, remarks))


class RemarkLog:
    """Logs each remark once, since a folder may hold thousands of files of one kind."""

    def __init__(self) -> None:
        self.sources: dict[str, dict[str, None]] = {}

    def add(self, source: str, remark: str) -> None:
        if remark and remark not in self.sources:
            log.info("%s: %s", source, remark)
        if remark:
            self.sources.setdefault(remark, {})[source] = None

    def close(self) -> None:
        for remark, sources in self.sources.items():
            if len(sources) > 1:
                log.info("and in %s: %s", counted(len(sources) - 1, "more file"), remark)
