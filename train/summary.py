"""What a training tells its user as it starts and ends: lines of information, and warnings."""

from collections.abc import Sequence

import numpy as np

from ramankit.export import Checkpoint
from ramankit.infer.summaries import training_summary
from ramankit.text import counted, some
from ramankit.train.compute import choose_device
from ramankit.train.data import Labelled
from ramankit.train.diagnostics import data_warnings, outcome_warnings
from ramankit.train.library.summary import library_summary, library_warnings
from ramankit.train.mixtures import describe_unmixing
from ramankit.train.outcome import Trained
from ramankit.train.settings import Settings

Messages = tuple[list[str], list[str]]

ADAPTER_LOST = (
    "the checkpoint was adapted without labels, and that does not carry over; to have both, "
    "adapt the result again with --unlabelled"
)


def before_training(
    stages: Sequence[Labelled], settings: Settings, pretrained: Checkpoint | None, warnings: list[str]
) -> Messages:
    """`warnings` are those from reading the spectra."""
    first, is_library = stages[0], settings.recipe == "library"
    spectra = counted(sum(map(len, stages)), "spectrum", "spectra")
    present = [first.classes[number] for number in np.unique(np.concatenate([stage.targets for stage in stages]))]
    classes = f"{counted(len(present), 'class', 'classes')} ({some(present)})"
    job = "building a library" if is_library else f"training on {choose_device(settings.device).type}"
    lines = [f"{spectra} in {classes}, {first.axis[0]:.0f} to {first.axis[-1]:.0f} cm-1; {job}"]
    if pretrained and (added := first.classes[len(pretrained.card.classes) :]):
        lines.append(f"new to the model: {some(added)}")
    if pretrained and pretrained.adapter:
        warnings = [*warnings, ADAPTER_LOST]
    return lines, warnings if is_library else warnings + data_warnings(stages)


def after_training(trained: Trained, settings: Settings, pretrained: Checkpoint | None) -> Messages:
    card = trained.checkpoint.card
    mixtures = [describe_unmixing(card.mixtures)] if card.mixtures else []
    if settings.recipe == "library":
        return library_summary(card) + mixtures, library_warnings(card, settings)
    scores = training_summary(trained.evaluation, settings.recipe == "paper") if trained.evaluation else []
    return scores + mixtures, outcome_warnings(trained, pretrained)
