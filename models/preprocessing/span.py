"""The part of the model's axis that was measured. Ends that were not measured repeat the edge value."""

import torch
from torch import Tensor


def differences(scaled: Tensor) -> Tensor:
    return scaled[:, 1:] - scaled[:, :-1]


def measured_span(scaled: Tensor) -> tuple[Tensor, Tensor]:
    """The first and last measured point of each row, as floats [batch, 1]."""
    points, changes = int(scaled.shape[1]), (differences(scaled).abs() > 0).float()
    # A maximum of products is several times as fast as `argmax`.
    ramps = (torch.arange(*ends, device=scaled.device) for ends in ((points - 1.0, 0, -1), (1.0, points)))
    from_end, last = ((changes * ramp).amax(1, keepdim=True) for ramp in ramps)
    return points - 1 - from_end, last


def measured_indices(scaled: Tensor) -> tuple[Tensor, Tensor]:
    """The same as indices, [batch]."""
    first, last = measured_span(scaled)
    return first[:, 0].long(), last[:, 0].long()


def within(places: Tensor, first: Tensor, last: Tensor, margin: int = 0) -> Tensor:
    """[batch, places]: 1 from `margin` points after `first` to as many before `last`, and 0 a point further out."""
    return (places + (1 - margin) - first).minimum(last - (places - (1 - margin))).clamp(0, 1)
