"""From a checkpoint to a tuned, verified ONNX file."""

from typing import TYPE_CHECKING

from ramankit.lazy import lazy_exports

if TYPE_CHECKING:
    from ramankit.export.checkpoint import Checkpoint
    from ramankit.export.exporting import export

__all__ = ["Checkpoint", "export"]
__getattr__ = lazy_exports(__name__, {"Checkpoint": "checkpoint", "export": "exporting"})
