"""A picture of a run's answers: class maps where the spectra have positions, or else the labelled spectra."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from ramankit.errors import RamanError, UsageError
from ramankit.files import StrPath, atomic
from ramankit.infer.card import ModelCard
from ramankit.infer.predictions import Predictions
from ramankit.infer.report.drawing import COLOURS, SHIFT, shortened, styled, unit_height
from ramankit.rules import INVALID, UNKNOWN
from ramankit.text import counted, printable

SUFFIXES = (".png", ".svg", ".pdf")
MAPS = 6
PIXELS = 2_000_000  # In all the maps together
LANES = 16  # Up to so many spectra get a lane each. More share one for each answer.
OVERLAID = 5
RARE = "#6b7280"
VERDICTS = {UNKNOWN: ("unknown", "#c4c9d0"), INVALID: ("invalid", "black")}
# For the scripts that matplotlib's own font lacks: Windows', macOS's and Linux's usual ones.
FONTS = (
    *("DejaVu Sans", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS"),
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei"),
)


class Trace(NamedTuple):
    verdict: int
    caption: str
    shifts: NDArray[np.float64]
    heights: NDArray[np.float64]


class Plot:
    """Collects answers block by block, and keeps only as many as a picture can show."""

    def __init__(self, path: StrPath, card: ModelCard) -> None:
        if Path(path).suffix.lower() not in SUFFIXES:
            raise UsageError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}")
        self.path, self.card = path, card
        self.counts: Counter[int] = Counter()
        self.traces: list[Trace] = []
        # By source and number of coordinates: blocks of rows, each the coordinates and then the verdict
        self.maps: dict[tuple[str, int], list[NDArray[np.float64]]] = defaultdict(list)
        self.pixels = 0

    def add(self, predictions: Predictions) -> None:
        spectra, verdicts = predictions.spectra, predictions.class_index
        if (positions := spectra.positions) is not None and self.pixels < PIXELS:
            placed = np.column_stack([positions, verdicts])[np.isfinite(positions).all(1)][: PIXELS - self.pixels]
            key = spectra.source, positions.shape[1]
            if key in self.maps or (len(self.maps) < MAPS and (placed != placed[:1])[:, :-1].any()):
                self.maps[key].append(placed)
                self.pixels += len(placed)

        inside = (spectra.axis >= self.card.range[0]) & (spectra.axis <= self.card.range[1])
        for row, verdict in enumerate(verdicts.tolist()):
            self.counts[verdict] += 1
            if len(self.traces) < LANES or self.counts[verdict] <= OVERLAID:
                answer = predictions[row]
                caption = f"{Path(answer.source).name} #{answer.index} {answer.name}".strip()
                caption += f", confidence {answer.confidence:.2f}" if verdict >= 0 else f": {answer.reason}"
                values = spectra.intensities[row, inside]
                heights = unit_height(np.where(np.isfinite(values), values, np.nan)) if len(values) else np.empty(0)
                self.traces.append(Trace(verdict, caption, spectra.axis[inside], heights))

    def save(self) -> None:
        if not self.counts:
            raise RamanError(f"{self.path}: not written, as there are no spectra to draw")
        installed = set(font_manager.get_font_names())
        families = [name for name in FONTS if name in installed]
        self._fonts = [font_manager.get_font(font_manager.findfont(name)) for name in families]
        with styled(**{"font.family": families}), atomic(self.path) as draft:
            figure = self._draw_maps() if self.maps else self._draw_spectra()
            figure.savefig(draft, format=Path(self.path).suffix[1:].lower(), dpi=150, bbox_inches="tight")

    def _draw_spectra(self) -> Figure:
        total, colours = self.counts.total(), _colours(self.counts)
        if total <= LANES:
            lanes = [(trace.verdict, trace.caption, [trace]) for trace in self.traces]
            title = counted(total, "spectrum", "spectra")
        else:
            lanes = [
                (verdict, counted(count, "spectrum", "spectra"), [t for t in self.traces if t.verdict == verdict])
                for verdict, count in self.counts.most_common(LANES)
            ]
            which = (
                "each answer" if len(self.counts) <= LANES else f"the {LANES} commonest of {len(self.counts)} answers"
            )
            title = f"{total:,} spectra: up to {OVERLAID} for {which}"
        figure = Figure((9, 1.4 + 0.75 * max(len(lanes), 2)))
        axes = figure.subplots()
        for number, (verdict, caption, traces) in enumerate(lanes):
            colour = colours.get(verdict, RARE) if verdict != UNKNOWN else RARE
            for trace in traces[:OVERLAID]:
                axes.plot(trace.shifts, 0.72 * trace.heights - number, color=colour, linewidth=0.8, alpha=0.85)
            caption = self._text(caption, 130)
            axes.text(0.005, 0.76 - number, caption, transform=axes.get_yaxis_transform(), size=8, color=RARE)
        axes.set_yticks(0.3 - np.arange(len(lanes)), [self._name(lane[0]) for lane in lanes], size=11)
        axes.tick_params(axis="y", length=0)
        axes.set(title=title, xlabel=SHIFT, xlim=self.card.range, ylim=(0.9 - max(len(lanes), 1), 1))
        return figure

    def _draw_maps(self) -> Figure:
        layers = [(source, *_first_layer(np.concatenate(blocks))) for (source, _), blocks in self.maps.items()]
        counts = Counter(verdict for *_, rows in layers for verdict in rows[:, -1].astype(int).tolist())
        colours = _colours(counts)
        # Indexed by verdict, so the negative ones come last.
        palette = to_rgba_array(
            [colours.get(verdict, RARE) for verdict in (*range(len(self.card.classes)), INVALID, UNKNOWN)]
        )
        columns = min(len(layers), 3 if len(layers) > 4 else 2)
        lines = -(-len(layers) // columns)
        figure = Figure((2.5 + 5.5 * columns, 5 * lines))
        for number, (source, names, rows) in enumerate(layers, 1):
            axes = figure.add_subplot(lines, columns, number)
            verdicts = rows[:, -1].astype(int)
            if len(names) == 2:
                _draw_area(axes, rows[:, 0], rows[:, 1], palette[verdicts])
                axes.set(xlabel=names[0], ylabel=names[1])
            else:
                seen, levels = np.unique(verdicts, return_inverse=True)
                axes.scatter(rows[:, 0], levels, c=palette[verdicts], marker="s", rasterized=True)
                named = seen.tolist() if len(seen) <= 2 * LANES else []
                axes.set_yticks(range(len(named)), list(map(self._name, named)))
                axes.set(xlabel="position", ylim=(-1, len(seen)))
            axes.set_title(self._text(Path(source).name, 60))

        total = counts.total()
        key = [
            (colours[v], f"{self._name(v)}  {count / total:.1%}") for v, count in counts.most_common() if v in colours
        ]
        if rare := counts.keys() - colours.keys():
            key.append((RARE, f"{counted(len(rare), 'other')}  {sum(counts[v] for v in rare) / total:.1%}"))
        title = f"{total:,} {f'of {self.counts.total():,} ' * (total < self.counts.total())}spectra"
        patches = [Patch(color=colour) for colour, _ in key]
        figure.legend(patches, [text for _, text in key], title=title, loc="outside right center", alignment="left")
        return figure

    def _name(self, verdict: int) -> str:
        return VERDICTS[verdict][0] if verdict < 0 else self._text(self.card.classes[verdict], 32)

    def _text(self, text: str, width: int) -> str:
        """A character that no installed font has is spelled out, since empty boxes would all look alike."""
        return "".join(
            char if any(font.get_char_index(ord(char)) for font in self._fonts) else ascii(char)[1:-1]
            for char in shortened(printable(text), width)
        )


def _colours(counts: Mapping[int, int]) -> dict[int, Any]:
    """A class keeps its colour from one plot to the next, unless the model has more classes than there are colours."""
    classes: Iterable[int] = range(len(COLOURS))
    if max(counts, default=0) >= len(COLOURS):
        classes = sorted((verdict for verdict in counts if verdict >= 0), key=lambda verdict: -counts[verdict])
    return dict(zip(classes, COLOURS, strict=False)) | {verdict: colour for verdict, (_, colour) in VERDICTS.items()}


def _first_layer(rows: NDArray[np.float64]) -> tuple[list[str], NDArray[np.float64]]:
    """The names of up to two coordinates that vary, and those columns with the verdicts. Of a volume, one slice."""
    varying = np.flatnonzero(np.ptp(rows[:, :-1], axis=0))[:3]
    if len(varying) == 3 and 2 * len(np.unique(rows[:, varying[:2]], axis=0)) <= len(rows):  # Not a tilted surface
        rows = rows[rows[:, varying[2]] == rows[0, varying[2]]]
    return ["xyz"[min(column, 2)] for column in varying[:2]], rows[:, [*varying[:2], -1]]


def _draw_area(axes: Axes, x: NDArray[np.float64], y: NDArray[np.float64], colours: NDArray[np.float64]) -> None:
    (xs, column), (ys, line) = (np.unique(values, return_inverse=True) for values in (x, y))
    even = all(len(steps) and steps.max() < 1.5 * steps.min() for steps in (np.diff(xs), np.diff(ys)))
    if even and len(xs) * len(ys) <= 2 * len(x):  # A grid, perhaps unfinished
        grid = np.zeros((len(ys), len(xs), 4), np.float32)
        grid[line, column] = colours
        axes.pcolormesh(xs, ys, grid, shading="nearest", rasterized=True)
    else:
        axes.scatter(x, y, np.clip(60_000 / len(x), 0.3, 150), colours, marker="s", linewidths=0, rasterized=True)
    if 0.1 < np.ptp(x) / max(np.ptp(y), 1e-30) < 10:
        axes.set_aspect("equal")
