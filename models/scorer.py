"""What every recipe trains: a module that scores a spectrum against each class."""

from typing import NamedTuple

from torch import Tensor, nn

from ramankit.models.networks.network import Cost


class Scores(NamedTuple):
    logits: Tensor  # [batch, classes]: which class it is, if it is one
    novelty: Tensor  # [batch], from 0 to 1: how unlike all the classes it is
    similarities: Tensor | None = None  # [batch, classes]: the correlation with each class's nearest reference
    axis_shift: Tensor | None = None  # [batch], in cm-1: how far above the references' the bands lie


class Scorer(nn.Module):
    """Maps min-max scaled spectra on the model's axis to `Scores`. Its constructor's arguments are its config."""

    checks_quality = True
    """Whether the model file also measures coverage, saturation and signal. The paper's models do not."""

    def forward(self, scaled: Tensor) -> Scores:
        raise NotImplementedError

    def preprocess(self, scaled: Tensor) -> Tensor:
        """The spectra as the classifier sees them, for people to look at."""
        return scaled

    def folded(self) -> "Scorer":
        """The same function, rearranged for ONNX runtimes."""
        return self

    def cost(self) -> Cost:
        raise NotImplementedError
