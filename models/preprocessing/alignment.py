"""Axis alignment: the shift at which a spectrum best correlates with a reference, and that correlation."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, normalize

from ramankit.models.networks.layers import as_image
from ramankit.models.preprocessing.snv import snv

NARROWEST, WIDEST = 4.0, 25.0  # cm-1; finer detail is noise or resolution, and coarser is baseline
SHIFT_STEP, MAX_SHIFT = 3.0, 24.0  # cm-1, of the axis errors that are tried
FINEST_STEP = 0.25  # cm-1 a point; on a finer axis all of the above shrink with it
SHIFT_PENALTY = 0.4  # By how much a shift must lower the logarithm of the unexplained share; twice that at 20 cm-1
INVERSE_TEMPERATURE = 20.0


class Alignment(nn.Module):
    """`size` references for each class, on an axis with `step` cm-1 between its points."""

    def __init__(self, points: int, step: float, classes: int, size: int) -> None:
        super().__init__()
        step = max(step, FINEST_STEP)
        hop = max(1, round(SHIFT_STEP / step))
        shifts = torch.arange(-int(MAX_SHIFT / step / hop), int(MAX_SHIFT / step / hop) + 1.0) * hop
        self.size, self.stride = size, max(1, round(NARROWEST / step))
        self.margin = int(3 * WIDEST / step + shifts[-1])
        distance = (torch.arange(-self.margin, self.margin + 1) - shifts[:, None]) * step
        # The limit keeps out denormal tails, which would slow every product.
        narrow, wide = (normalize((-((distance / w) ** 2).clamp(max=40) / 2).exp(), p=1) for w in (NARROWEST, WIDEST))
        self.filters = nn.Buffer((narrow - wide)[:, None, None])
        self.shifts = nn.Buffer(shifts)
        self.penalties = nn.Buffer(SHIFT_PENALTY * ((shifts != 0) + (shifts * step / 20) ** 2))
        self.references: Tensor = nn.Buffer(torch.zeros(-(-points // self.stride), classes * size))  # Unit length

    def features(self, local_snv: Tensor, filters: Tensor | None = None) -> Tensor:
        """The band-passed spectra after each shift: [batch, shifts, features]."""
        filters = self.filters if filters is None else filters
        return snv(conv2d(as_image(local_snv), filters, None, (1, self.stride), (0, self.margin)).flatten(2))

    def unshifted_features(self, local_snv: Tensor) -> Tensor:
        return self.features(local_snv, self.filters[self.shifts == 0])[:, 0]

    def forward(self, local_snv: Tensor) -> tuple[Tensor, Tensor]:
        """The correlation with each class's nearest reference [batch, classes], and the axis error in points."""
        length, count = map(int, self.references.shape)
        products = self.features(local_snv).reshape(-1, length) @ (self.references / length**0.5)
        correlation = products.reshape(-1, len(self.shifts), count // self.size, self.size).amax(3)
        best = correlation.amax(2).clamp(0, 1)  # In bfloat16 it can round to well above 1.
        # A soft choice, so that no rounding error can flip an answer.
        weights = (-INVERSE_TEMPERATURE * ((1.01 - best * best).log() + self.penalties)).softmax(1)
        return (weights[:, :, None] * correlation).sum(1), weights @ self.shifts[:, None]


def shifted(spectra: Tensor, error: Tensor) -> Tensor:
    """Each row read `error` [batch, 1] points further along; beyond its ends it stays level."""
    points, whole = int(spectra.shape[1]), error.floor()
    taken = spectra.gather(1, (torch.arange(points + 1) + whole.long()).clamp(0, points - 1))
    return taken[:, :-1] + (taken[:, 1:] - taken[:, :-1]) * (error - whole)
