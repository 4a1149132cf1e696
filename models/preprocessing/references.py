"""Reference spectra to compare with, over the part of the range that was measured."""

import torch
from torch import Tensor, nn

from ramankit.whittaker import hat_functions

RANK = 80  # Or the number of classes, if that is more
REGIONS = 16


class References(nn.Module):
    """`size` references of each class, kept as their leading singular vectors, which are smaller and less noisy."""

    def __init__(self, length: int, classes: int, size: int) -> None:
        super().__init__()
        count, rank = classes * size, min(length, classes * size, max(RANK, classes))
        self.basis: Tensor = nn.Buffer(torch.zeros(length, rank))
        self.coefficients: Tensor = nn.Buffer(torch.zeros(rank, count))
        self.region_squares: Tensor = nn.Buffer(torch.zeros(REGIONS, count))

    def store(self, references: Tensor) -> None:
        """[references, length], class by class."""
        self.basis = torch.linalg.svd(references, full_matrices=False).Vh[: self.basis.shape[1]].T.contiguous()
        self.coefficients = (references @ self.basis).T.contiguous()
        self.region_squares = torch.tensor(hat_functions(len(self.basis), REGIONS)).float() @ self.spectra().T.square()

    def spectra(self) -> Tensor:
        return (self.basis @ self.coefficients).T

    def products(self, spectra: Tensor) -> Tensor:
        """The dot product with each reference, of spectra that are zero where they were not measured."""
        return spectra @ self.basis @ self.coefficients

    def squares(self, regions: Tensor) -> Tensor:
        """Each reference's sum of squares over the measured part. `regions` is how much of each region that holds."""
        return regions @ self.region_squares
