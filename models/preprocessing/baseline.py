"""An iterative Whittaker baseline, as a few small matrix products, so that it runs inside the graph."""

import torch
from torch import Tensor, nn

from ramankit.whittaker import iterate, whittaker_matrices


class Baseline(nn.Module):
    """Smooths a coarse copy of the spectrum again and again, each time cutting off what stands above the curve."""

    def __init__(self, points: int) -> None:
        super().__init__()
        self.coarsen, self.smooth, self.refine = (nn.Buffer(torch.tensor(each)) for each in whittaker_matrices(points))

    def forward(self, spectra: Tensor) -> Tensor:
        curve: Tensor = iterate(spectra, self.coarsen, self.smooth, self.refine, torch.minimum)
        return curve
