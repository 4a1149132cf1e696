"""Linear resampling inside the graph, so that an instrument can feed its raw pixels."""

import torch
from torch import Tensor, nn

from ramankit.rules import HOLE_WIDTH, MAX_IN_HOLES, MIN_COVERAGE

MOST_SEGMENTS = 64
FAR = 1e6  # cm-1, beyond any Raman shift
NUDGE = 1e-3  # cm-1. Gives a pixel in the very middle of an overlap to the lower segment.


class FixedAxis(nn.Module):
    """From one axis, known at export. `indices` are the two neighbours of each point; `share` weighs the second."""

    def __init__(self, indices: Tensor, share: Tensor) -> None:
        super().__init__()
        self.left, self.right, self.share = nn.Buffer(indices[0]), nn.Buffer(indices[1]), nn.Buffer(share)

    def forward(self, raw: Tensor) -> Tensor:
        return _between(raw, self.left, self.right, self.share)


class InputAxis(nn.Module):
    """From an axis given with each call. One that is unsound, or misses too much of the target, gives NaN."""

    def __init__(self, target: Tensor) -> None:
        super().__init__()
        self.target, self.steps = nn.Buffer(target.float()), nn.Buffer(torch.arange(len(target)))
        self.first, self.last, self.points = float(target[0]), float(target[-1]), len(target)
        self.least_span = MIN_COVERAGE * (self.last - self.first)
        self.widest_gap = max(HOLE_WIDTH, 3 * (self.last - self.first) / self.points)

    def forward(self, raw: Tensor, axis: Tensor) -> Tensor:
        finite = axis.abs() < FAR
        shifts, pixels, count = _rising(torch.where(finite, axis, 0.0))
        # ONNX has no sorted search, but a point's rank among all shifts tells how many pixels lie below it.
        below = torch.cat([shifts, self.target]).argsort().argsort()[-self.points :] - self.steps
        last = (count - 1).clamp(min=0)
        left, right = (below - 1).clamp(min=0), below.minimum(last)
        gap = shifts[right] - shifts[left]
        share = (self.target - shifts[left]) / gap.clamp(min=1e-6)  # Beyond the ends, both neighbours are one pixel.

        span = shifts[last].clamp(max=self.last) - shifts[:1].clamp(min=self.first)
        in_holes = (gap > self.widest_gap).sum()
        fits = finite.sum() == raw.shape[1]
        usable = fits & finite.all() & (span >= self.least_span) & (in_holes <= int(MAX_IN_HOLES * self.points))
        pixels = pixels * fits  # Rows shorter than the axis must not be read out of bounds.
        return _between(raw, pixels[left], pixels[right], torch.where(usable, share, torch.nan))


def _rising(axis: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The shifts to use in ascending order, their pixels, and their count. Unused ones follow them.

    Stitched segments meet in the middle of their overlap, as they do in the readers: a pixel is used where it lies
    deeper in its own segment than in any other. A shuffled axis has none to use.
    """
    pixels = torch.arange(axis.shape[0])
    pixels = torch.where((axis - axis.roll(1, 0)).sign().sum() < 0, axis.shape[0] - 1 - pixels, pixels)
    shifts = axis[pixels]
    previous = torch.cat([torch.tensor([FAR]), shifts[:-1]])
    starts = shifts < previous
    low, high = (shifts[ends][:MOST_SEGMENTS, None] for ends in (starts, starts.roll(-1, 0)))
    deepest = (shifts - low - NUDGE).minimum(high - shifts + NUDGE).argmax(0)
    used = (deepest == starts.long().cumsum(0) - 1) & (shifts != previous) & (starts.sum() <= MOST_SEGMENTS)
    shifts, order = torch.where(used, shifts, FAR).sort()
    return shifts, pixels[order], used.sum(0, keepdim=True)


def _between(raw: Tensor, left: Tensor, right: Tensor, share: Tensor) -> Tensor:
    # In this form, equal neighbours give exactly their value, so a flat row stays flat.
    base = raw.index_select(1, left)
    return base + (raw.index_select(1, right) - base) * share
