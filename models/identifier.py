"""The outer shell of every model file: raw intensities in, probabilities and a verdict out."""

import torch
from torch import Tensor, nn

from ramankit.models.networks.network import Cost
from ramankit.rules import INVALID, UNKNOWN

LARGEST = torch.finfo(torch.float32).max


def min_max(spectra: Tensor) -> Tensor:
    """Each spectrum scaled to [0, 1]. A flat one becomes NaN."""
    low = spectra.amin(1, keepdim=True)
    return (spectra - low) / (spectra.amax(1, keepdim=True) - low)


class Scorer(nn.Module):
    """Maps min-max scaled spectra to logits [batch, classes] and novelty [batch], which lies in [0, 1]."""

    def folded(self) -> "Scorer":
        """The same function, rearranged for ONNX runtimes."""
        raise NotImplementedError

    def cost(self) -> Cost:
        raise NotImplementedError


class Identifier(nn.Module):
    """`resampler` takes the inputs to the scorer's axis. Rows never mix, so an invalid one spoils only itself."""

    def __init__(self, scorer: Scorer, threshold: float, resampler: nn.Module | None = None) -> None:
        super().__init__()
        self.scorer, self.threshold, self.resampler = scorer, threshold, resampler

    def forward(self, raw: Tensor, *axis: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        scaled = min_max(raw if self.resampler is None else self.resampler(raw, *axis))
        # A flat or non-finite row now holds a NaN, which a sum carries and `<` rejects (`>` does not, on OpenVINO).
        # Judging the scaled row also keeps OpenVINO from rounding the scaling to bfloat16, and bands with it.
        valid = scaled.sum(1) < LARGEST
        if self.resampler is not None:  # It skips some pixels.
            valid = valid & (raw.sum(1).abs() < LARGEST)
        logits, novelty = self.scorer(scaled)
        verdict = torch.where(novelty <= self.threshold, logits.argmax(1), UNKNOWN)
        return (
            torch.where(valid[:, None], logits.softmax(1), 0.0),
            torch.where(valid, verdict, INVALID),
            torch.where(valid, novelty, 1.0),
        )
