"""Known components of a spectrum, and their shares of its signal."""

from torch import Tensor, nn

from ramankit.models.decision import Mixture
from ramankit.models.scorer import Scores


class Unmixer(nn.Module):
    """Its constructor's arguments are its config."""

    def forward(self, scaled: Tensor, scores: Scores) -> Mixture:
        raise NotImplementedError
