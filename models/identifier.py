"""The whole graph of a model file. Start here to see how a raw spectrum becomes an answer."""

import torch
from torch import Tensor, nn

from ramankit.models.adapter import Adapter
from ramankit.models.decision import Decision
from ramankit.models.preprocessing.scaling import min_max
from ramankit.models.quality import QualityCheck
from ramankit.models.scorer import Scorer
from ramankit.models.unmixing import Unmixer

LARGEST = torch.finfo(torch.float32).max


class Identifier(nn.Module):
    """Resample, scale, score, adapt, unmix, decide. Rows never mix, so an invalid one spoils only itself."""

    def __init__(
        self,
        scorer: Scorer,
        decision: Decision,
        unmixer: Unmixer | None = None,
        resampler: nn.Module | None = None,
        adapter: Adapter | None = None,
    ) -> None:
        super().__init__()
        self.resampler, self.scorer, self.unmixer, self.decision = resampler, scorer, unmixer, decision
        self.adapter = adapter
        self.quality = QualityCheck(decision.min_coverage) if scorer.checks_quality else None

    def forward(self, raw: Tensor, *axis: Tensor) -> dict[str, Tensor]:
        resampled, axis_cause = (raw, None) if self.resampler is None else self.resampler(raw, *axis)
        scaled = min_max(resampled)
        # A flat or non-finite row now holds a NaN, which a sum carries and `<` rejects (`>` does not, on OpenVINO).
        # Judging the scaled row also keeps OpenVINO from rounding the scaling to bfloat16, and bands with it.
        finite = scaled.sum(1) < LARGEST
        if self.resampler is not None:  # It skips some pixels.
            finite = finite & (raw.sum(1).abs() < LARGEST)
        scores = self.scorer(scaled)
        if self.adapter is not None:
            scores = self.adapter(scaled, scores)
        quality = None if self.quality is None else self.quality(scaled, resampled.amax(1))
        mixture = None if self.unmixer is None else self.unmixer(scaled)
        outputs = self.decision.forward(scores, finite, quality, mixture)
        if axis_cause is not None:  # A refused axis has made every row invalid, and knows why.
            outputs["cause"] = torch.where(axis_cause > 0, axis_cause, outputs["cause"])
        return outputs
