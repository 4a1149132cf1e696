"""Min-max scaling, the first step of every model."""

from torch import Tensor


def min_max(spectra: Tensor) -> Tensor:
    """Each spectrum scaled to [0, 1]. A flat one becomes NaN."""
    low = spectra.amin(1, keepdim=True)
    return (spectra - low) / (spectra.amax(1, keepdim=True) - low)
