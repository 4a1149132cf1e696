"""A linear discriminant that was self-trained on another instrument's spectra, and corrects a model's probabilities."""

import torch
from torch import Tensor, nn

from ramankit.models.preprocessing.alignment import shifted
from ramankit.models.preprocessing.features import Preprocessing, bin_width, binned
from ramankit.models.preprocessing.snv import sqrt_snv
from ramankit.models.scorer import Scores

BINS = 256
ANCHOR = 0.3  # The weight of the model's own log-probabilities among the discriminant's logits
FLOOR = 1e-4  # Probability. Below it, the model's objection to a class grows no further.
SHARE = 0.6  # Of the final probabilities. The model keeps the rest, so no answer is sure unless it agrees.
CUT_TOLERANCE = 0.05  # Share of the range


class Adapter(nn.Module):
    """It decides only among the classes that it has met, and only for spectra like those that it learned from.

    Novelty and similarities stay the model's own.
    """

    def __init__(self, points: int, step: float, met: int) -> None:
        super().__init__()
        self.points = points
        self.preprocessing, self.step = Preprocessing(points, step, 1, 1), step
        self.head = nn.Linear(2 * (points // bin_width(points, BINS)), met)
        self.met: Tensor = nn.Buffer(torch.zeros(met, dtype=torch.int64))  # The classes' numbers
        self.cuts: Tensor = nn.Buffer(torch.zeros(2))  # The shares of the range that were missing at each end
        self.least_similarity: Tensor = nn.Buffer(torch.zeros(()))

    def config(self) -> tuple[int, float, int]:
        return self.points, self.step, len(self.met)

    def features(self, scaled: Tensor, axis_shift: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Square-root SNV and local SNV, binned; and each row's missing ends."""
        found = self.preprocessing.unaligned(scaled)
        corrected, local = found.corrected, found.local_snv
        if axis_shift is not None:
            corrected, local = (shifted(spectra, axis_shift[:, None] / self.step) for spectra in (corrected, local))
        return sqrt_snv(binned(corrected, BINS), binned(found.mask, BINS)), binned(local, BINS), found.cuts

    def forward(self, scaled: Tensor, scores: Scores) -> Scores:
        *features, cuts = self.features(scaled, scores.axis_shift)
        before = scores.logits.softmax(1)
        after = self.corrected(before, self.head(torch.cat(features, 1)))
        assert scores.similarities is not None
        applies = self.covers(cuts, scores.similarities.amax(1))[:, None]
        return scores._replace(logits=torch.where(applies, after.clamp(min=1e-30).log(), scores.logits))

    def covers(self, cuts: Tensor, similarity: Tensor) -> Tensor:
        return ((cuts - self.cuts).abs().amax(1) < CUT_TOLERANCE) & (similarity >= self.least_similarity)

    def corrected(self, probabilities: Tensor, logits: Tensor) -> Tensor:
        """Shares out anew the probability of the classes that were met."""
        before = probabilities.index_select(1, self.met)
        logits = logits + ANCHOR * (before + FLOOR).log()
        pooled = SHARE * logits.softmax(1) * before.sum(1, keepdim=True) + (1 - SHARE) * before
        # A spectrum that the model gives to a class that was not met keeps its answer.
        applies = before.amax(1, keepdim=True) >= probabilities.amax(1, keepdim=True)
        return probabilities.index_copy(1, self.met, torch.where(applies, pooled, before))
