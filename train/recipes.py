"""Recipes by name."""

from collections.abc import Sequence

from ramankit.errors import RamanError
from ramankit.export import Checkpoint
from ramankit.train import paper
from ramankit.train.data import Stage
from ramankit.train.outcome import Trained
from ramankit.train.robust import recipe as robust
from ramankit.train.settings import Settings

RECIPES = {"paper": paper.train, "robust": robust.train}


def train(stages: Sequence[Stage], settings: Settings, parent: Checkpoint | None = None) -> Trained:
    """Train on the first stage, or adapt `parent` to it, and fine-tune on any others."""
    if len(classes := stages[0].train.classes) < 2:
        raise RamanError(f"training needs at least two classes, and every spectrum is labelled {classes[0]}")
    return RECIPES[settings.recipe](stages, settings, parent)
