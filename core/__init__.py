"""Identify materials from Raman spectra."""

from importlib import import_module
from types import ModuleType

__version__ = "0.3.0"


def __getattr__(name: str) -> ModuleType:
    """Load a subpackage on first use, so that `import ramankit` costs nothing."""
    if name in ("spectra", "infer", "models", "export", "train"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
