"""A band-pass filter at two scales. It is linear, so the features of a mixture are a sum of its components'."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, normalize

from ramankit.models.networks.layers import as_image
from ramankit.models.preprocessing.fir import FirFilter
from ramankit.models.preprocessing.span import differences, measured_span, within

NARROW, WIDE, SPACING = 3.0, 9.0, 4.8  # cm-1: the widths of two Gaussians, and the step between features
FINEST_STEP = 0.25  # cm-1 a point. On a finer axis the widths shrink with it, and past NARROW they grow with it.
COARSE_STRIDE, COARSE_WIDTH, COARSE_GAIN = 3, 4.0, 5.0  # The second scale, for broad bands, in steps of the first
SHIFTS = (0.0, 1.5, -1.5, 3.0, -3.0, 5.0, -5.0, 7.5, -7.5, 10.0, -10.0, 13.0, -13.0, 16.0, -16.0)  # cm-1
EDGE = 20.0  # cm-1 left out at each end, where a sloping baseline that turns level looks like a band
TINY = 1e-12


def blur(width: float, stride: int = 1, gain: float = 1.0) -> FirFilter:
    """Gaussian smoothing."""
    reach = int(2.5 * width)
    return FirFilter(gain * _gaussian(torch.arange(-reach, reach + 1) / width), stride, reach)


class BandPass(nn.Module):
    """A difference of Gaussians, on an axis with `step` cm-1 between its points."""

    def __init__(self, points: int, step: float) -> None:
        super().__init__()
        step = min(max(step, FINEST_STEP), NARROW)
        reach = int((3 * WIDE + max(SHIFTS)) / step)
        edge = min(int(EDGE / step), points // 8)
        self.stride, self.padding = max(1, round(SPACING / step)), reach - edge
        self.spacing = self.stride * step
        distance = torch.arange(-reach, reach + 1) * step - torch.tensor(SHIFTS)[:, None]
        filters = _gaussian(distance / NARROW) - _gaussian(distance / WIDE)
        # Summed, to be applied to differences: then the zeros that pad a row continue it level.
        self.filters = nn.Buffer(-filters.cumsum(1)[:, None, None, :-1].contiguous(), persistent=False)
        self.coarsen = blur(COARSE_WIDTH, COARSE_STRIDE, COARSE_GAIN)

        fine = torch.arange(edge, points - edge, self.stride)
        centres = torch.cat([fine, fine[::COARSE_STRIDE]])
        self.fine_size, self.size = len(fine), len(centres)
        self.centres, self.edge = nn.Buffer(centres.float(), persistent=False), edge

    def forward(self, scaled: Tensor) -> Tensor:
        """Unshifted features of unit length, [batch, size]."""
        return unit(self.both_scales(self.shifted(scaled, 1)) * self.measured(scaled))[:, 0]

    def shifted(self, scaled: Tensor, count: int = len(SHIFTS)) -> Tensor:
        """The fine scale after each of the first `count` SHIFTS, [batch, count, fine_size]."""
        filters = self.filters if count == len(SHIFTS) else self.filters[:count]
        images = conv2d(as_image(differences(scaled)), filters, None, (1, self.stride), (0, self.padding))
        return images.reshape(-1, count, self.fine_size)

    def both_scales(self, fine: Tensor) -> Tensor:
        return torch.cat([fine, self.coarsen(fine)], 2)

    def regions(self, width: float, most: int) -> Tensor:
        """Overlapping triangles about `width` cm-1 apart, which add up to 1: [regions, size]."""
        fine = torch.linspace(0, 1, self.fine_size)
        count = min(max(2, round(self.fine_size * self.spacing / width) + 1), most)
        places = torch.cat([fine, fine[::COARSE_STRIDE]]) * (count - 1)
        return (1 - (places - torch.arange(count)[:, None]).abs()).relu()

    def measured(self, scaled: Tensor) -> Tensor:
        """1 for the features that lie within a row's measured range, and else 0: [batch, 1, size]."""
        return within(self.centres, *measured_span(scaled), self.edge)[:, None]


def power(x: Tensor) -> Tensor:
    """The sum of squares along the last dimension, which is kept. It is never 0."""
    return (x * x).sum(-1, keepdim=True) + TINY


def unit(x: Tensor) -> Tensor:
    return x / power(x).sqrt()


def _gaussian(distance: Tensor) -> Tensor:
    # The limit keeps out denormal tails, which would slow every product.
    return normalize((-distance.square().clamp(max=40) / 2).exp(), p=1, dim=-1)
