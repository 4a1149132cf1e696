"""PyTorch's containers, with the type of what they hold."""

from collections.abc import ItemsView, Iterator, ValuesView
from typing import TYPE_CHECKING, Generic, TypeVar

from torch import Tensor, nn

M = TypeVar("M", bound=nn.Module)


class Modules(nn.Sequential, Generic[M]):
    """A list of modules, which can also be run one after another."""

    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[M]: ...
        def __getitem__(self, index: int) -> M: ...  # type: ignore[override]
        def __call__(self, x: Tensor) -> Tensor: ...


class NamedModules(nn.ModuleDict, Generic[M]):
    if TYPE_CHECKING:

        def __getitem__(self, key: str) -> M: ...
        def items(self) -> ItemsView[str, M]: ...
        def values(self) -> ValuesView[M]: ...
