"""From scores to an answer: one material, a mixture, or a refusal with its cause."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ramankit.models.quality import Quality
from ramankit.models.scorer import Scores
from ramankit.rules import INVALID, MIN_COVERAGE, STATUS_OF_CAUSE, STATUSES, UNKNOWN, Cause

MARGIN = 1e-3  # By which the novelty of a mixture or a close call is put above the threshold
CONTAMINATION = 0.25  # The unexplained share above which foreign bands are the likely cause of a refusal
RESEMBLANCE = 0.7  # A similarity that noise does not reach
COVERAGE_SLACK = 0.01  # The readers count cm-1, and the graph counts points.


class Mixture(NamedTuple):
    shares: Tensor  # [batch, classes]: of the signal; 0 for a class that is absent
    unexplained: Tensor  # [batch]: the share that no known component accounts for
    evident: Tensor  # [batch]: the bands of one component are plainly there


class Decision(nn.Module):
    """Two questions, kept apart: is it one of the classes (`novelty_threshold`), and which (`min_confidence`)?"""

    def __init__(self, novelty_threshold: float, min_confidence: float, min_coverage: float) -> None:
        super().__init__()
        # A tensor with a name in the file, so that `--threshold` can replace it.
        self.novelty_threshold = nn.Buffer(torch.tensor(novelty_threshold))
        self.min_confidence, self.min_coverage = min_confidence, min_coverage
        # A model that needs the whole range leaves that check to its caller, and takes a level end as measured.
        self.narrowest = min_coverage - COVERAGE_SLACK if min_coverage < MIN_COVERAGE else 0.0
        self.statuses = nn.Buffer(torch.tensor([STATUSES.index(STATUS_OF_CAUSE[cause]) for cause in Cause]))
        self.refusals = nn.Buffer(torch.where(self.statuses == STATUSES.index("invalid"), INVALID, UNKNOWN))

    def forward(
        self, scores: Scores, finite: Tensor, quality: Quality | None = None, mixture: Mixture | None = None
    ) -> dict[str, Tensor]:
        """The model file's outputs, by name. `finite` marks the rows that could be scaled."""
        probabilities = scores.logits.softmax(1)
        confidence, best = probabilities.max(1)
        novelty = scores.novelty if quality is None else torch.where(quality.saturated, 1.0, scores.novelty)
        familiar = novelty <= self.novelty_threshold

        # Each cause overrules those before it.
        cause = torch.where(confidence > self.min_confidence, int(Cause.NONE), int(Cause.AMBIGUOUS))
        cause = torch.where(familiar, cause, int(Cause.FOREIGN))
        if quality is not None:
            signal = quality.has_bands
            if scores.similarities is not None:  # Broad, noisy bands show best against their reference.
                signal = signal | (scores.similarities.amax(1) > RESEMBLANCE)
            cause = torch.where(familiar | signal, cause, int(Cause.NO_SIGNAL))
        if mixture is not None:
            beside_foreign = (
                mixture.evident & (mixture.unexplained > CONTAMINATION) & (mixture.shares.argmax(1) == best)
            )
            found = torch.where(beside_foreign & ~familiar, int(Cause.CONTAMINATED), cause)
            found = torch.where(mixture.shares.sign().sum(1) > 1.5, int(Cause.MIXTURE), found)
            # Without bands to see, a fit must be plain to be more than chance.
            cause = torch.where((cause == int(Cause.NO_SIGNAL)) & ~mixture.evident, cause, found)
        valid = finite
        if quality is not None:
            narrow = (quality.coverage < self.narrowest) & ~quality.saturated
            cause = torch.where(quality.saturated, int(Cause.SATURATED), torch.where(narrow, int(Cause.RANGE), cause))
            valid = finite & ~narrow
        cause = torch.where(finite, cause, int(Cause.BAD_VALUES))
        ok = cause == int(Cause.NONE)

        # Programs may compare the novelty with the threshold themselves, so it must agree with every refusal.
        # The exporter folds a bare sum of constants, and the threshold would lose its name. It does not fold `clamp`.
        novelty = torch.where(familiar ^ ok, self.novelty_threshold.clamp(max=1 - MARGIN) + MARGIN, novelty)
        outputs = {
            "probabilities": torch.where(valid[:, None], probabilities, 0.0),
            "class_index": torch.where(ok, best, self.refusals[cause]),
            "novelty": torch.where(valid, novelty, 1.0),
            "status": self.statuses[cause],
            "cause": cause,
        }
        if quality is not None:
            outputs["coverage"] = torch.where(finite, quality.coverage, 0.0)
        if scores.axis_shift is not None:
            outputs["axis_shift"] = torch.where(valid, scores.axis_shift, 0.0)
        if scores.similarities is not None:
            outputs["similarities"] = torch.where(valid[:, None], scores.similarities, 0.0)
        if mixture is not None:
            pure = (torch.arange(int(probabilities.shape[1])) == outputs["class_index"][:, None]).float()
            outputs["shares"] = torch.where((cause == int(Cause.MIXTURE))[:, None], mixture.shares, pure)
            outputs["unexplained"] = torch.where(valid, mixture.unexplained, 1.0)
        return outputs
