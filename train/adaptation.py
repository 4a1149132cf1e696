"""Carrying what an earlier model knows over to new spectra, without its training data."""

import numpy as np
import torch
from torch import nn

from ramankit.export import Checkpoint
from ramankit.train.data import Labelled


def with_exemplars(data: Labelled, parent: Checkpoint) -> Labelled:
    """The new spectra, then the parent's exemplars, which stand in for its training data."""
    intensities = np.concatenate([data.intensities, parent.exemplars.numpy()])
    targets = np.concatenate([data.targets, parent.exemplar_classes.numpy()])
    return Labelled(data.axis, data.classes, intensities, targets, resampling=data.resampling)


@torch.no_grad()
def inherit(heir: nn.Module, ancestor: nn.Module) -> None:
    """Copy the weights. New classes come last, and keep their fresh values."""
    for new, old in zip(heir.state_dict().values(), ancestor.state_dict().values(), strict=True):
        new[tuple(map(slice, old.shape))] = old
