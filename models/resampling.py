"""Resampling inside the graph, so that an instrument can feed its raw pixels. It follows `spectra/binning.py`."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ramankit.rules import HOLE_WIDTH, LINEAR, MAX_IN_HOLES, MAX_WINDOW, Cause

MOST_SEGMENTS = 64
FAR = 1e6  # cm-1, beyond any Raman shift
NUDGE = 1e-3  # cm-1. Gives a pixel in the very middle of an overlap to the lower segment.


class FixedAxis(nn.Module):
    """From one axis, known at export. `indices` and `weights` are [pixels, points], as `interpolation` gives them."""

    def __init__(self, indices: Tensor, weights: Tensor) -> None:
        super().__init__()
        self.base, self.others, self.weights = nn.Buffer(indices[0]), nn.Buffer(indices[1:]), nn.Buffer(weights[1:])

    def forward(self, raw: Tensor) -> tuple[Tensor, None]:
        return _weighted_means(raw, self.base, self.others, self.weights), None


class InputAxis(nn.Module):
    """From an axis given with each call. One that is unsound, or misses too much of the target, gives NaN."""

    def __init__(self, target: Tensor, method: str, min_coverage: float) -> None:
        super().__init__()
        self.first, self.last, self.points = float(target[0]), float(target[-1]), len(target)
        self.least_span = min_coverage * (self.last - self.first)
        self.widest_gap = max(HOLE_WIDTH, 3 * (self.last - self.first) / self.points)
        self.averages = method != LINEAR
        if self.averages:  # The borders halfway between the points are looked up along with them.
            target = torch.cat([target, (target[:-1] + target[1:]) / 2]).sort().values
        self.wanted, self.steps = nn.Buffer(target.float()), nn.Buffer(torch.arange(len(target)))
        self.lookups = len(target)

    def forward(self, raw: Tensor, axis: Tensor) -> tuple[Tensor, Tensor]:
        """The rows on the target, and the `Cause` for which the axis is refused, if it is: [1]."""
        finite = axis.abs() < FAR
        shifts, pixels, count = _rising(torch.where(finite, axis, 0.0))
        # ONNX has no sorted search, but a point's rank among all shifts tells how many pixels lie below it.
        below = torch.cat([shifts, self.wanted]).argsort().argsort()[-self.lookups :] - self.steps
        last = (count - 1).clamp(min=0)
        left, right = (below - 1).clamp(min=0), below.minimum(last)
        gap = shifts[right] - shifts[left]
        share = torch.where(gap > 0, (self.wanted - shifts[left]) / gap.clamp(min=1e-6), 0.0)  # No gap beyond the ends
        if self.averages:
            width = _widths(left, share)
            left, share, gap = left[::2], share[::2], gap[::2]
            reach = ((width.max() - 1) / 2).ceil().long()
            offsets = torch.arange(-reach, reach + 2)[:, None]  # type: ignore[call-overload]
            weights = ((width + 1) / 2 - (offsets.float() - share).abs()).clamp(0, 1) / width
            others = (left + offsets).clamp(min=0).minimum(last)
        else:
            others, weights = right[None], share[None]

        span = shifts[last].clamp(max=self.last) - shifts[:1].clamp(min=self.first)
        in_holes = (gap > self.widest_gap).sum()
        fits = finite.sum() == raw.shape[1]
        cause = torch.where(in_holes > int(MAX_IN_HOLES * self.points), int(Cause.GAPS), int(Cause.NONE))
        cause = torch.where(span < self.least_span, int(Cause.RANGE), cause)
        cause = torch.where(fits & finite.all() & (count > 0), cause, int(Cause.BAD_VALUES))
        pixels = pixels * fits  # Rows shorter than the axis must not be read out of bounds.
        weights = torch.where(cause == int(Cause.NONE), weights, torch.nan)
        return _weighted_means(raw, pixels[left], pixels[others], weights), cause


def _widths(left: Tensor, share: Tensor) -> Tensor:
    """Each point's window in pixels, from where the points and the borders between them lie, in turn."""
    # Whole pixels and fractions are kept apart: float32 would round their sum.
    halves = pad((left[1:] - left[:-1]).float() + (share[1:] - share[:-1]), (1, 1))
    room = 2 * halves[::2].minimum(halves[1::2])
    return room.minimum(2 * room - 2).clamp(1, MAX_WINDOW)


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


def _weighted_means(raw: Tensor, base: Tensor, others: Tensor, weights: Tensor) -> Tensor:
    # Differences from one pixel, unlike cumulative sums, lose nothing to float32 and keep a level part exactly level.
    level = raw.index_select(1, base)
    return level + ((raw[:, others] - level[:, None]) * weights).sum(1)
