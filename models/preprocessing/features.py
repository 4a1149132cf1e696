"""The preprocessing that an ensemble's members share."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor, nn

from ramankit.models.preprocessing.alignment import Alignment, shifted
from ramankit.models.preprocessing.baseline import Baseline
from ramankit.models.preprocessing.snv import LocalSNV, snv, sqrt_snv


@dataclass
class Features:
    """Baseline-corrected spectra. Each normalisation is computed when a member first asks for it."""

    corrected: Tensor
    local: LocalSNV
    similarities: Tensor | None = None  # From the alignment
    axis_shift: Tensor | None = None

    @cached_property
    def snv(self) -> Tensor:
        return snv(self.corrected)

    @cached_property
    def local_snv(self) -> Tensor:
        return self.local.forward(self.snv)

    @cached_property
    def sqrt_snv(self) -> Tensor:
        return sqrt_snv(self.corrected)


class Preprocessing(nn.Module):
    """Baseline correction, then alignment to `references` references of each class. `step` is in cm-1 a point."""

    def __init__(self, points: int, step: float, classes: int, references: int) -> None:
        super().__init__()
        self.step = step
        self.baseline, self.local_snv = Baseline(points), LocalSNV(points)
        self.alignment = Alignment(points, step, classes, references)

    def unaligned(self, scaled: Tensor) -> Features:
        """For training spectra, which define the axis."""
        return Features(scaled - self.baseline.forward(scaled), self.local_snv)

    def forward(self, scaled: Tensor) -> Features:
        features = self.unaligned(scaled)
        similarities, shift = self.alignment(features.local_snv)
        return Features(shifted(features.corrected, shift), self.local_snv, similarities, shift[:, 0] * self.step)
