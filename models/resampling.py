"""Linear resampling inside the graph, so that an instrument can feed its raw pixels."""

import torch
from torch import Tensor, nn

MOST_PIXELS = 2**16


class FixedAxis(nn.Module):
    """From one axis, known at export. `indices` are the two neighbours of each point; `share` weighs the second."""

    def __init__(self, indices: Tensor, share: Tensor) -> None:
        super().__init__()
        self.left, self.right, self.share = nn.Buffer(indices[0]), nn.Buffer(indices[1]), nn.Buffer(share)

    def forward(self, raw: Tensor) -> Tensor:
        return _between(raw, self.left, self.right, self.share)


class InputAxis(nn.Module):
    """From an axis given with each call, in any order. An axis that misses too much of the target gives NaN."""

    def __init__(self, target: Tensor, coverage: float) -> None:
        super().__init__()
        self.target, self.coverage = nn.Buffer(target.float()), coverage
        self.widest_gap = max(30.0, 3 * float(target[1] - target[0]))

    def forward(self, raw: Tensor, axis: Tensor) -> Tensor:
        shifts, order = axis.sort()
        last = order.amax()
        # ONNX has no sorted search, so this is a bisection, unrolled.
        left = torch.zeros_like(self.target, dtype=torch.int64)
        for power in reversed(range(MOST_PIXELS.bit_length() - 1)):
            further = (left + 2**power).minimum(last)
            left = torch.where(shifts[further] <= self.target, further, left)
        right = (left + 1).minimum(last)
        offset, gap = self.target - shifts[left], shifts[right] - shifts[left]
        share = (offset / gap.clamp(min=1e-6)).clamp(0, 1)
        measured = (self.target >= shifts[0]) & (self.target <= shifts[last]) & (gap <= self.widest_gap)
        fits = torch.ones_like(raw[:1]).sum() == last + 1
        usable = fits & (last < MOST_PIXELS) & (measured.float().mean() + axis.sum() * 0 >= self.coverage)
        safe = order * fits  # Rows of another length than the axis must not be read out of bounds.
        return _between(raw, safe[left], safe[right], torch.where(usable, share, torch.nan))


def _between(raw: Tensor, left: Tensor, right: Tensor, share: Tensor) -> Tensor:
    # In this form, equal neighbours give exactly their value, so a flat row stays flat.
    base = raw.index_select(1, left)
    return base + (raw.index_select(1, right) - base) * share
