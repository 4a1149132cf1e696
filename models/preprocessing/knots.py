"""A coarse copy of a spectrum, on which anything smooth is cheap to compute."""

import numpy as np
import torch
from torch import nn

from ramankit.whittaker import hat_functions, without_tails


class Knots(nn.Module):
    """`spectra @ coarsen` fits a broken line by least squares, and `values @ refine` draws it."""

    def __init__(self, points: int, count: int) -> None:
        super().__init__()
        self.count, hats = count, hat_functions(points, count)
        self.coarsen, self.refine = (nn.Buffer(torch.tensor(without_tails(x))) for x in (np.linalg.pinv(hats), hats))
