"""Spectra kept on disk until all have been read, and so the columns and the axis of one table for them are known."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from .resampling import combine, spanning_axis
from .spectrum import TEXT_FIELDS, Axis, Spectra


class Spool:
    """Takes parts of any kind, and gives them back on one axis and with the same fields, as `combine` would."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.axes: dict[bytes, Axis] = {}
        self.parts: list[tuple[int, dict[str, Any]]] = []  # Each part's length, and all of it but the intensities

    def add(self, part: Spectra) -> None:
        self.file.write(part.intensities.data)
        axis = self.axes.setdefault(part.axis.tobytes(), part.axis)
        self.parts.append((len(part), vars(part) | {"axis": axis, "intensities": None}))

    @property
    def axis(self) -> Axis:
        return spanning_axis(list(self.axes.values()))

    def __len__(self) -> int:
        return sum(count for count, _ in self.parts)

    def __iter__(self) -> Iterator[Spectra]:
        """Where there are several files, a spectrum that has no name is named after its file."""
        axis = self.axis
        present = [field for field in TEXT_FIELDS if any(fields[field] for _, fields in self.parts)]
        several = len({fields["source"] for _, fields in self.parts}) > 1
        coordinates = max(np.shape(fields["positions"])[1:] or (0,) for _, fields in self.parts)[0]
        self.file.seek(0)
        for count, stored in self.parts:
            rows = np.frombuffer(self.file.read(4 * count * len(stored["axis"])), np.float32)
            fields: dict[str, Any] = stored | {"intensities": rows.reshape(count, -1)}
            if several and not fields["names"]:
                fields["names"] = [fields["source"]] * count
            fields |= {field: [""] * count for field in present if not fields[field]}
            if coordinates:
                known = np.empty((count, 0)) if fields["positions"] is None else fields["positions"]
                fields["positions"] = np.hstack([known, np.full((count, coordinates - known.shape[1]), np.nan)])
            yield combine([Spectra(**fields)], axis)
