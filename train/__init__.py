"""From labelled spectra to a model file."""

import os
from typing import TYPE_CHECKING

from ramankit.lazy import lazy_exports

# Large tensors on huge pages: otherwise page faults take a third of DeepCNN's step. PyTorch reads this once, early.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

if TYPE_CHECKING:
    from ramankit.train.estimator import RamanClassifier
    from ramankit.train.fitting import fit

__all__ = ["RamanClassifier", "fit"]
__getattr__ = lazy_exports(__name__, {"RamanClassifier": "estimator", "fit": "fitting"})
