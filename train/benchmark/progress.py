"""A line for each trial, with the time left."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from tqdm import tqdm

from ramankit.train.benchmark.trials import Outcome, Trial

log = logging.getLogger(__name__)


class Progress:
    """Models differ a hundredfold in cost and tasks in size, so time is reckoned per model and training spectrum."""

    def __init__(self, sizes: Mapping[str, int]) -> None:
        self.sizes = sizes
        self.paces: dict[str, list[float]] = defaultdict(list)
        self.done = 0

    def report(self, trial: Trial, outcome: Outcome | str, left: Sequence[Trial], slots: int) -> None:
        self.done += 1
        place = f"[{self.done}/{self.done + len(left)}] {trial}"
        if isinstance(outcome, str):
            log.error("%s: failed: %s", place, outcome)
            return
        record = outcome.record
        self.paces[trial.model].append(record.seconds / self.sizes[trial.task])
        paces = {model: fmean(seen) for model, seen in self.paces.items()}
        work = sum(self.sizes[each.task] * paces.get(each.model, fmean(paces.values())) for each in left)
        took, ahead = map(tqdm.format_interval, (record.seconds, work / max(1, min(slots, len(left)))))
        log.info("%s: validation %.1f%% in %s; about %s left", place, 100 * record.validation_accuracy, took, ahead)
