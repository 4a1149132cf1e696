"""The preprocessing that an ensemble's members share."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool1d, normalize

from ramankit.models.preprocessing.alignment import Alignment, shifted
from ramankit.models.preprocessing.baseline import PartialBaseline
from ramankit.models.preprocessing.knots import Knots
from ramankit.models.preprocessing.references import REGIONS
from ramankit.models.preprocessing.snv import LocalSNV, sqrt_snv
from ramankit.models.preprocessing.span import measured_span, within
from ramankit.whittaker import hat_functions

KNOTS = 64
BINS = 512  # About as many are left after binning.


def bin_width(points: int, bins: int = BINS) -> int:
    return max(1, points // bins)


def binned(spectra: Tensor, bins: int = BINS) -> Tensor:
    return avg_pool1d(spectra[:, None], bin_width(int(spectra.shape[1]), bins)).flatten(1)


@dataclass
class Features:
    """Preprocessed spectra, which are zero where they were not measured. Each variant is computed when first used."""

    corrected: Tensor  # Without the baseline
    local_snv: Tensor
    mask: Tensor  # 1 at the measured points
    regions: Tensor  # [batch, REGIONS]: the measured share of each
    cuts: Tensor  # [batch, 2]: the shares of the range that are missing at the low and the high end
    similarities: Tensor | None = None  # From the alignment
    axis_shift: Tensor | None = None

    @cached_property
    def binned_mask(self) -> Tensor:
        return binned(self.mask)

    @cached_property
    def binned_local_snv(self) -> Tensor:
        return binned(self.local_snv)

    @cached_property
    def binned_sqrt_snv(self) -> Tensor:
        return sqrt_snv(binned(self.corrected), self.binned_mask)


class Preprocessing(nn.Module):
    """Baseline correction, local SNV, and alignment to `references` references of each class. `step` is in cm-1."""

    def __init__(self, points: int, step: float, classes: int, references: int) -> None:
        super().__init__()
        self.step, self.knots = step, Knots(points, min(KNOTS, points))
        self.baseline, self.local_snv = PartialBaseline(self.knots.count), LocalSNV(self.knots)
        self.alignment = Alignment(points, step, classes, references)
        to_regions = normalize(torch.tensor(hat_functions(self.knots.count, REGIONS)), p=1).T.float().contiguous()
        self.to_regions = nn.Buffer(to_regions)
        self.index = nn.Buffer(torch.arange(float(points)))

    def unaligned(self, scaled: Tensor) -> Features:
        """For training spectra, which define the axis."""
        first, last = measured_span(scaled)
        mask = within(self.index, first, last)
        measured = mask @ self.knots.coarsen
        corrected = (scaled - self.baseline.forward(scaled @ self.knots.coarsen, measured) @ self.knots.refine) * mask
        cuts = torch.cat([first, len(self.index) - 1 - last], 1) / (len(self.index) - 1)
        return Features(corrected, self.local_snv.forward(corrected, mask), mask, measured @ self.to_regions, cuts)

    def forward(self, scaled: Tensor) -> Features:
        features = self.unaligned(scaled)
        similarities, shift = self.alignment(features.local_snv, features.regions)
        return replace(
            features,
            corrected=shifted(features.corrected, shift),
            local_snv=shifted(features.local_snv, shift),
            similarities=similarities,
            axis_shift=shift[:, 0] * self.step,
        )
