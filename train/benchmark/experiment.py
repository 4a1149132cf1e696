"""Which trials a call asks for."""

import inspect
import logging
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ramankit import __version__
from ramankit.errors import UsageError
from ramankit.infer.benchmark.results import Point
from ramankit.models.networks.registry import network_class
from ramankit.train import paper
from ramankit.train.benchmark import baselines
from ramankit.train.benchmark.data import digest
from ramankit.train.benchmark.tasks import Task
from ramankit.train.benchmark.trials import StoredSearch, Trial
from ramankit.train.settings import Settings

log = logging.getLogger(__name__)

AUTO = "auto"  # As a model: whatever the recipe chooses.
ROBUST_MODELS = (AUTO, "linear")


@dataclass(frozen=True)
class Experiment:
    tasks: list[Task]
    models: list[str]
    settings: Settings  # A batch size or a rate in it fixes that side of the grid.
    out: Path
    data: Path | None = None
    runs: int = 1
    published_grid: bool = False
    ray: str | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        for names in ([task.name for task in self.tasks], self.models):
            if len({slug(name).casefold() for name in names}) < len(names):
                raise UsageError(f"two of these would share a folder, so rename one: {', '.join(names)}")
        for model in self.models:
            if model == AUTO and self.settings.recipe == "paper":
                raise UsageError(f"the model {AUTO} is the choice of the robust recipe; add --recipe robust")
            if model not in baselines.GRIDS and (model not in ROBUST_MODELS or self.settings.recipe == "paper"):
                network_class(model)

    def grid(self, task: Task, model: str) -> list[Point]:
        best = task.published_grid.get(model, {}) if self.published_grid and task.published else {}
        if self.published_grid and not best:
            log.info("%s, %s: there is no published grid point to go to", task.name, model)
        if model in baselines.GRIDS:
            return [best] if best else baselines.GRIDS[model]
        fixed = _training(asdict(self.settings))
        if self.settings.recipe != "paper":
            return [fixed]
        chosen = _training(best) | fixed
        return [{"batch_size": size, "lr": lr} for size, lr in paper.grid(chosen.get("batch_size"), chosen.get("lr"))]

    def search(self, task: Task, data_digest: str, model: str, run: int, points: list[Point]) -> StoredSearch:
        settings = replace(self.settings, seed=self.settings.seed + run - 1, descending=task.descending)
        inputs: list[object] = [__version__, data_digest, model, settings.seed]
        if model not in baselines.GRIDS:
            inputs += [settings.recipe, settings.epochs, settings.precision, settings.descending, _source(model)]
        trials = []
        for point in points:
            stem = self.out / slug(task.name) / slug(model) / f"run{run}-{digest(inputs, point)}"
            own = replace(settings, model=None if model == AUTO else model, **_training(point))
            trials.append(Trial(task.name, model, run, point, own, stem))
        return StoredSearch(trials)


def slug(name: str) -> str:
    """A name that is safe in a path on any system."""
    return re.sub(r"[^\w-]+", "_", name)[:80]


def _training(choices: dict[str, Any]) -> dict[str, Any]:
    return {name: choices[name] for name in ("batch_size", "lr") if choices.get(name)}


def _source(model: str) -> str:
    """The text of a researcher's module, so that an edited network is trained again."""
    return Path(inspect.getfile(network_class(model))).read_bytes().hex() if ":" in model else ""
