"""A radial-basis classifier, for classes with unlike members, such as a family of minerals."""

from typing import cast

import torch
from torch import Tensor, nn


class Kernel(nn.Module):
    def __init__(self, points: int, centres: int, classes: int) -> None:
        super().__init__()
        self.origin: Tensor = nn.Buffer(torch.zeros(points))
        self.scale: Tensor = nn.Buffer(torch.ones(()))
        self.centres: Tensor = nn.Buffer(torch.zeros(points, centres))  # Already `placed`
        self.head = nn.Linear(centres, classes, bias=False)

    def placed(self, view: Tensor) -> Tensor:
        """Centred, or rounding would swallow the small distances between spectra that are much alike."""
        return (view - self.origin) * self.scale

    def nearness(self, placed: Tensor) -> Tensor:
        squares = (placed * placed).sum(1, keepdim=True) + self.centres.square().sum(0)
        return (placed @ (2 * self.centres) - squares).clamp(-30, 0).exp()

    def forward(self, view: Tensor) -> Tensor:
        return cast(Tensor, self.head(self.nearness(self.placed(view))))
