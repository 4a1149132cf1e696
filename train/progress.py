"""One progress bar for a whole training job. Each step claims a `part` of it, and need not know what surrounds it."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Event, Thread
from time import monotonic

from tqdm import tqdm

REDRAW_SECONDS = 0.5
LINE_SECONDS = 20.0  # Where standard error is not a terminal


@dataclass
class Job:
    """Places in the job run from 0 to 1."""

    done: float = 0.0
    start: float = 0.0  # Of the present part
    end: float = 1.0
    title: str = "training"
    note: str = ""

    def times(self, elapsed: float) -> str:
        left = f", about {tqdm.format_interval(elapsed * (1 - self.done) / self.done)} left" if self.done else ""
        return f"{tqdm.format_interval(elapsed)} so far{left}{self.note and f'; {self.note}'}"


_job: ContextVar[Job | None] = ContextVar("job", default=None)


@contextmanager
def part(share: float, title: str | None = None) -> Iterator[None]:
    """The next `share` of the enclosing part."""
    job = _job.get() or Job()
    outer = job.start, job.end, job.title
    job.start, job.end = job.done, min(job.done + share * (job.end - job.start), job.end)
    job.title = title or job.title
    try:
        yield
    finally:
        job.done, job.note = job.end, ""
        job.start, job.end, job.title = outer


def reached(share: float, note: str = "") -> None:
    """This much of the present part is done."""
    if job := _job.get():
        job.done, job.note = job.start + min(share, 1) * (job.end - job.start), note


@contextmanager
def shown(wanted: bool, title: str = "training") -> Iterator[None]:
    """Show the job on standard error. A thread does it, so that a long step is not taken for a hang."""
    if not wanted or sys.stderr is None:
        yield
        return
    job, finished = Job(title=title), Event()
    thread = Thread(target=_draw_bar if sys.stderr.isatty() else _print_lines, args=(job, finished), daemon=True)
    token = _job.set(job)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
        _job.reset(token)


def _print_lines(job: Job, finished: Event) -> None:
    start = monotonic()
    while not finished.wait(LINE_SECONDS):
        print(f"{job.title}: {job.done:.0%} of the job, {job.times(monotonic() - start)}", file=sys.stderr, flush=True)


def _draw_bar(job: Job, finished: Event) -> None:
    start, handlers = monotonic(), [*logging.getLogger("ramankit").handlers, *logging.root.handlers]
    with tqdm(desc=job.title, total=1, bar_format="{l_bar}{bar}|", leave=False, dynamic_ncols=True) as bar:

        def make_way(record: logging.LogRecord) -> bool:
            bar.clear()
            return True

        for handler in handlers:
            handler.addFilter(make_way)
        while not finished.wait(REDRAW_SECONDS):
            bar.n, bar.desc, bar.bar_format = job.done, job.title, "{l_bar}{bar}| " + job.times(monotonic() - start)
            bar.refresh()
        for handler in handlers:
            handler.removeFilter(make_way)
