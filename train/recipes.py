"""Recipes by name."""

from collections.abc import Sequence

from ramankit.errors import RamanError
from ramankit.train import paper
from ramankit.train.data import Stage
from ramankit.train.outcome import Trained
from ramankit.train.settings import Settings


def train(stages: Sequence[Stage], settings: Settings) -> Trained:
    """Train on the first stage, and fine-tune on any others."""
    if len(classes := stages[0].train.classes) < 2:
        raise RamanError(f"training needs at least two classes, and every spectrum is labelled {classes[0]}")
    return paper.train(stages, settings)
