"""The CSV of Metrohm's handheld instruments: settings by name, one of which holds all the intensities."""

import csv
from collections.abc import Iterator

import numpy as np

from ..spectrum import Recording


def read(text: str) -> Iterator[Recording]:
    settings = {row[0].lower(): row[1] for row in csv.reader(text.splitlines()) if len(row) > 1}
    values = np.array(settings["intensities"].strip(", ").split(","), np.float64)
    axis = np.linspace(float(settings["firstwavenumber"]), float(settings["lastwavenumber"]), len(values))
    yield Recording(axis, values[None], "cm-1")
