"""The spectra from which a report takes the few that it draws."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ramankit.infer.answers import origins_of
from ramankit.infer.report.drawing import POINTS, unit_height
from ramankit.spectra import Spectra, as_parts, resample


class Pool:
    """Parts with any axes, as one run of numbered spectra on an even axis. Only those asked for are resampled."""

    def __init__(self, parts: Sequence[Spectra], span: Sequence[float], origins: Sequence[str] | None = None) -> None:
        self.parts, self.origins = list(as_parts(parts)), origins
        self.axis = np.linspace(span[0], span[-1], POINTS)
        self.starts = np.cumsum([0, *map(len, self.parts)])

    def scaled(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """These spectra, each from 0 to 1."""
        owners = self.starts.searchsorted(rows, "right") - 1
        result = np.empty((len(rows), POINTS))
        for owner in np.unique(owners):
            wanted = owners == owner
            part = self.parts[owner].take((rows[wanted] - self.starts[owner]).tolist())
            result[wanted] = resample(part, self.axis, min_coverage=0)[0]
        return unit_height(result)

    def origin(self, row: int) -> str:
        if self.origins is not None:
            return self.origins[row]
        owner = int(self.starts.searchsorted(row, "right")) - 1
        return str(origins_of([self.parts[owner].take([row - self.starts[owner]])])[0])
