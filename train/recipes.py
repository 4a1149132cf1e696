"""Recipes by name."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ramankit.export import Checkpoint
from ramankit.rules import MIN_COVERAGE, PARTIAL_COVERAGE
from ramankit.train import paper
from ramankit.train.data import Labelled
from ramankit.train.library import recipe as library
from ramankit.train.outcome import Trained
from ramankit.train.robust import recipe as robust
from ramankit.train.settings import Settings


class Recipe(NamedTuple):
    # Trains on the first stage, or adapts the checkpoint to it, and fine-tunes on any others.
    train: Callable[[Sequence[Labelled], Settings, Checkpoint | None], Trained]
    min_coverage: float = MIN_COVERAGE  # Share of the range that a spectrum must span
    fewest_classes: int = 2
    most_classes: int = 5000


RECIPES = {
    "robust": Recipe(robust.train, PARTIAL_COVERAGE),
    "paper": Recipe(paper.train),
    "library": Recipe(library.train, PARTIAL_COVERAGE, fewest_classes=1, most_classes=20_000),
}
