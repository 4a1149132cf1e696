"""What training and export ask of a network."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn


class Cost(NamedTuple):
    """Size as the paper's Table 1 counts it: by ptflops, on the textbook form of the network."""

    parameters: int
    macs: int


class Network(nn.Module):
    """Maps prepared spectra [batch, points] to logits [batch, classes]."""

    learning_rate = 3e-3
    """The peak rate that suits this network under the robust recipe."""
    mixed_precision = False
    """Set by networks whose first layer keeps the spectra in float32, and whose step can be replayed on CUDA."""

    def __init__(self, points: int, classes: int) -> None:
        super().__init__()
        self.points = points
        self.classes = classes

    def loss(self, spectra: Tensor, targets: Tensor) -> Tensor:
        """The loss of the paper's recipe."""
        return nn.functional.cross_entropy(self(spectra).float(), targets)

    def folded(self) -> nn.Module:
        """The same function as this network in evaluation mode, rearranged for ONNX runtimes."""
        return self

    @classmethod
    def folded_together(cls, networks: Sequence[Self]) -> list[nn.Module]:
        """Modules whose outputs, concatenated, are these networks' logits."""
        return [network.folded() for network in networks]

    def cost(self) -> Cost:
        """Networks that fuse layers, which ptflops cannot see into, add up the same terms from their shapes."""
        from copy import deepcopy

        from ptflops import get_model_complexity_info

        with torch.no_grad():
            macs, _ = get_model_complexity_info(
                deepcopy(self), (self.points,), as_strings=False, print_per_layer_stat=False, backend="pytorch"
            )
        return Cost(self.parameter_count(), int(macs or 0))

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())


class UserNetwork(Network):
    """A researcher's plain module, given the rest of the interface."""

    def __init__(self, points: int, classes: int, module: nn.Module) -> None:
        super().__init__(points, classes)
        self.module = module

    def forward(self, spectra: Tensor) -> Tensor:
        logits: Tensor = self.module(spectra)
        return logits


@torch.no_grad()
def copy_weights(pretrained: nn.Module, network: nn.Module) -> None:
    """The network may have more classes. They come last, and keep their fresh weights."""
    for new, old in zip(network.state_dict().values(), pretrained.state_dict().values(), strict=True):
        new[tuple(map(slice, old.shape))] = old
