"""PyTorch's containers, with the type of what they hold."""

from collections.abc import ItemsView, Iterator, ValuesView
from typing import TYPE_CHECKING

from torch import Tensor, nn


class Modules[M: nn.Module](nn.Sequential):
    """A list of modules, which can also be run one after another."""

    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[M]: ...
        def __getitem__(self, index: int) -> M: ...  # type: ignore[override]
        def __call__(self, x: Tensor) -> Tensor: ...


class NamedModules[M: nn.Module](nn.ModuleDict):
    if TYPE_CHECKING:

        def __getitem__(self, key: str) -> M: ...
        def items(self) -> ItemsView[str, M]: ...
        def values(self) -> ValuesView[M]: ...
