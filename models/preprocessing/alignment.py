"""Axis alignment: the shift at which a spectrum best correlates with a reference, and that correlation."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, normalize

from ramankit.models.networks.layers import as_image
from ramankit.models.preprocessing.references import References

NARROWEST, WIDEST = 4.5, 25.0  # cm-1; finer detail is noise or resolution, and coarser is baseline
SPACING = 5.0  # cm-1 between the band-passed values
SHIFTS, MAX_SHIFT = 15, 24.0  # The axis errors that are tried, and the largest in cm-1
FINEST_STEP = 0.25  # cm-1 a point; on a finer axis all of the above shrink with it
SHIFT_PENALTY = 0.4  # By how much a shift must lower the logarithm of the unexplained share; twice that at 20 cm-1
INVERSE_TEMPERATURE = 20.0
LEAST_SQUARES = 0.02  # Of a reference's whole. Where it has next to no bands, nothing can match it.


class Alignment(nn.Module):
    """`size` references for each class, on an axis with `step` cm-1 between its points."""

    def __init__(self, points: int, step: float, classes: int, size: int) -> None:
        super().__init__()
        step = max(step, FINEST_STEP)
        shifts = torch.linspace(-MAX_SHIFT, MAX_SHIFT, SHIFTS).round(decimals=3) / step  # In points, as are the widths
        widths = max(NARROWEST / step, 0.6), max(WIDEST / step, 3.0)
        self.classes, self.size, self.stride = classes, size, max(1, round(SPACING / step))
        self.margin = int(2.5 * widths[1] + shifts[-1])
        distance = torch.arange(-self.margin, self.margin + 1) - shifts[:, None]
        # The limit keeps out denormal tails, which would slow every product.
        narrow, wide = (normalize((-((distance / w) ** 2).clamp(max=40) / 2).exp(), p=1) for w in widths)
        self.filters = nn.Buffer((narrow - wide)[:, None, None])
        self.shifts = nn.Buffer(shifts)
        self.penalties = nn.Buffer(SHIFT_PENALTY * ((shifts != 0) + (shifts * step / 20) ** 2))
        self.references = References(-(-points // self.stride), classes, size)  # Of unit length

    def band_passed(self, local_snv: Tensor, filters: Tensor | None = None) -> Tensor:
        """The spectra after each shift: [batch, shifts, values]."""
        filters = self.filters if filters is None else filters
        images = conv2d(as_image(local_snv), filters, None, (1, self.stride), (0, self.margin))
        return images.reshape(-1, len(filters), len(self.references.basis))

    def unshifted(self, local_snv: Tensor) -> Tensor:
        """As the references are: band-passed, and of unit length."""
        return normalize(self.band_passed(local_snv, self.filters[self.shifts == 0])[:, 0])

    def forward(self, local_snv: Tensor, regions: Tensor) -> tuple[Tensor, Tensor]:
        """The correlation with each class's nearest reference [batch, classes], and the axis error in points."""
        values = self.band_passed(local_snv)
        middle = values[:, SHIFTS // 2]
        squares = (middle * middle).sum(1, keepdim=True) * self.references.squares(regions).clamp(min=LEAST_SQUARES)
        correlation = self.references.products(values) * (squares + 1e-12).rsqrt()[:, None]
        correlation = correlation.reshape(-1, SHIFTS, self.classes, self.size).amax(3).clamp(-1, 1)
        best = correlation.amax(2)
        # A soft choice, so that no rounding error can flip an answer.
        weights = (-INVERSE_TEMPERATURE * ((1.01 - best * best).log() + self.penalties)).softmax(1)
        return (weights[:, :, None] * correlation).sum(1), weights @ self.shifts[:, None]


def shifted(spectra: Tensor, error: Tensor) -> Tensor:
    """Each row read `error` [batch, 1] points further along; beyond its ends it stays level."""
    points, whole = int(spectra.shape[1]), error.floor()
    taken = spectra.gather(1, (torch.arange(points + 1) + whole.long()).clamp(0, points - 1))
    return taken[:, :-1] + (taken[:, 1:] - taken[:, :-1]) * (error - whole)
