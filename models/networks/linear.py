"""The linear baseline: logistic regression under the paper's recipe, a discriminant under the robust one."""

from typing import cast

from torch import Tensor, nn

from ramankit.models.networks.network import Network


class Linear(Network):
    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        self.head = nn.Linear(points, classes)

    def forward(self, spectra: Tensor) -> Tensor:
        return cast(Tensor, self.head(spectra))
