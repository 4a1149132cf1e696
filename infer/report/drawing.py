"""The look of every figure. Labels are never read as mathematics or markup."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.figure import Figure
from numpy.typing import NDArray

BLUE, ORANGE, GREY = "#1f66b0", "#d9600f", "#8a929c"
COLOURS = [colormaps["tab20"](n) for n in (*range(0, 20, 2), *range(1, 20, 2)) if n not in (14, 15)]  # Not its greys
POINTS = 1024  # Of a drawn spectrum
SHIFT = "Raman shift (cm⁻¹)"
STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",  # The browser draws the text, in whichever font has its characters.
    "svg.hashsalt": "ramankit",
    "font.size": 9,
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "lines.markersize": 4,
}


@contextmanager
def styled(**overrides: Any) -> Iterator[None]:
    with style.context(["default", STYLE, overrides]):
        yield


def embedded[**P](draw: Callable[P, Figure]) -> Callable[P, str]:
    """Make a function that draws a figure return it as the address of an SVG image, for a page to hold."""

    @wraps(draw)
    def address(*args: P.args, **kwargs: P.kwargs) -> str:
        svg = io.BytesIO()
        with styled(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            draw(*args, **kwargs).savefig(svg, format="svg", metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

    return address


def unit_height(rows: NDArray[Any]) -> NDArray[np.float64]:
    """Each spectrum scaled to [0, 1]. A flat one is 0, and missing values stay missing."""
    rows = rows - np.fmin.reduce(rows, -1, np.float64, keepdims=True)
    span = np.fmax.reduce(rows, -1, keepdims=True)
    return np.asarray(rows / np.where(span > 0, span, 1))


def shortened(text: str, width: int = 40) -> str:
    return text if len(text) <= width else f"{text[: width // 2 - 1]}…{text[-width // 2 :]}"
