"""What adapting without labels starts from: the new spectra, and any few that do have labels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ramankit.errors import DataError, UsageError
from ramankit.infer import ModelCard
from ramankit.spectra import Spectra, resample
from ramankit.text import counted, some
from ramankit.train.data import Labelled


def needs_training(known: Labelled, card: ModelCard) -> bool:
    """Whether the labelled spectra first adapt the model as usual: a class has two of them, or is new."""
    added = known.classes[len(card.classes) :]
    if card.recipe != "library":
        return bool(added or np.bincount(known.targets).max() > 1)
    if added:
        raise DataError(f"the library has no {some(added)}; add new materials first, with labels")
    return False


def check_unchanged(card: ModelCard, max_error: float | None, mixtures: bool | None) -> None:
    """Refuse the options that only a training on labelled spectra can apply."""
    reports_mixtures = bool(card.mixtures and card.mixtures["enabled"])
    if max_error not in (None, card.max_error) or mixtures not in (None, reports_mixtures):
        raise UsageError(
            "adapting without labels cannot change --max-error or --mixtures; set them in a training with labels"
        )


def spectra_to_learn_from(
    parts: Sequence[Spectra], known: Labelled | None, card: ModelCard
) -> tuple[Tensor, Tensor, list[str]]:
    """The valid spectra on the model's axis, their classes or -1, and warnings about the others."""
    rows, labels = ([], []) if known is None else ([known.intensities], known.targets.tolist())
    warnings = []
    for part in parts:
        resampled, faults = resample(part, card.axis, card.resampling, card.min_coverage)
        rows.append(resampled[[not fault for fault in faults]])
        if invalid := list(filter(None, faults)):
            left_out = counted(len(invalid), "invalid spectrum", "invalid spectra")
            warnings.append(f"{part.source or 'the spectra'}: left out {left_out} ({invalid[0]})")
    raw = torch.from_numpy(np.concatenate(rows))
    if len(raw) == len(labels):
        raise DataError("; ".join(["there are no valid spectra to adapt to", *warnings[:1]]))
    return raw, torch.tensor(labels + [-1] * (len(raw) - len(labels))), warnings
