"""Templates to HTML. Every value is escaped, so users' text stays text."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ramankit import __version__
from ramankit.files import StrPath, write_text
from ramankit.infer.report.charts import confusion_picture
from ramankit.infer.summaries import WIDEST_MATRIX, span
from ramankit.text import counted, printable


def write_page(path: StrPath, template: str, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(share=_share, counted=counted, number="{:,}".format, points=_points, span=span)
    environment.globals.update(version=__version__, ticks=_ticks, sparse=csr_array)
    environment.globals.update(widest_matrix=WIDEST_MATRIX, confusion_picture=confusion_picture)
    write_text(path, environment.get_template(template).render(values))


def _share(value: float | None, decimals: int = 1) -> str:
    return "n/a" if value is None else f"{value:.{decimals}%}"


def _points(row: NDArray[Any], axis: NDArray[np.float64]) -> str:
    """A spectrum scaled to [0, 1], as the points of a line in an SVG box of 2,000 by 200. NaN is left out."""
    known = np.isfinite(row)
    xs, ys = 2000 * (axis[known] - axis.min()) / np.ptp(axis), 200 * (1 - row[known])
    return " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(xs.tolist(), ys.tolist(), strict=True))


def _ticks(axis: NDArray[np.float64], most: int) -> list[float]:
    margin = 0.02 * (axis[-1] - axis[0])  # A label at the very end would be cut off.
    values = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(axis[0], axis[-1])
    return [value for value in values if axis[0] + margin < value < axis[-1] - margin]
