"""A picture of a run's answers: class maps of the spectra with positions, and the others over their references."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from ramankit.errors import RamanError, UsageError
from ramankit.files import StrPath, atomic
from ramankit.infer.card import ModelCard
from ramankit.infer.predictions import Prediction, Predictions
from ramankit.infer.report.drawing import COLOURS, SHIFT, shortened, styled
from ramankit.infer.report.overlay import Overlays
from ramankit.rules import INVALID, UNKNOWN, Cause
from ramankit.spectra import Spectra
from ramankit.text import counted, printable

SUFFIXES = (".png", ".svg", ".pdf")
MAPS = 6
PIXELS = 2_000_000  # In all the maps together
LANES = 16  # Up to so many spectra get a lane each. More share one for each answer.
OVERLAID = 5
RARE = "#565d68"
NO_SIGNAL, MIXTURE = -3, -4  # Verdicts that are UNKNOWN in `class_index`, but are drawn apart
VERDICTS = {
    MIXTURE: ("mixture", "#5b0f6e"),
    NO_SIGNAL: ("no signal", "#f1f2f4"),
    INVALID: ("invalid", "black"),
    UNKNOWN: ("unknown", "#a3a9b2"),
}
# For the scripts that matplotlib's own font lacks: Windows', macOS's and Linux's usual ones.
FONTS = (
    *("DejaVu Sans", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS"),
    *("Noto Sans CJK JP", "WenQuanYi Micro Hei"),
)


class Trace(NamedTuple):
    verdict: int
    answer: Prediction
    spectrum: Spectra


class Plot:
    """Collects answers block by block, and keeps only as many as a picture can show."""

    def __init__(self, path: StrPath, card: ModelCard) -> None:
        if Path(path).suffix.lower() not in SUFFIXES:
            raise UsageError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}")
        self.path, self.card = path, card
        self.counts: Counter[int] = Counter()  # Of the spectra that are in no map
        self.mapped = 0
        self.traces: list[Trace] = []
        # By source and number of coordinates: blocks of rows, each the coordinates and then the verdict
        self.maps: dict[tuple[str, int], list[NDArray[np.float64]]] = defaultdict(list)
        self.pixels = 0

    def add(self, predictions: Predictions) -> None:
        spectra, causes = predictions.spectra, predictions.causes
        apart = [causes == Cause.NO_SIGNAL, causes == Cause.MIXTURE]
        verdicts = np.select(apart, [NO_SIGNAL, MIXTURE], predictions.class_index)
        loose: Any = np.ones(len(verdicts), bool)
        if (positions := spectra.positions) is not None:
            known, key = np.isfinite(positions).all(1), (spectra.source, positions.shape[1])
            placed = np.column_stack([positions, verdicts])[known]
            is_map = key in self.maps or (placed != placed[:1])[:, :-1].any()
            if is_map and self.pixels < PIXELS and (key in self.maps or len(self.maps) < MAPS):
                self.maps[key].append(placed[: PIXELS - self.pixels])
                self.pixels += len(self.maps[key][-1])
            if is_map:
                self.mapped, loose = self.mapped + len(placed), ~known

        for row in np.flatnonzero(loose).tolist():
            self.counts[verdict := int(verdicts[row])] += 1
            if len(self.traces) < LANES or self.counts[verdict] <= OVERLAID:
                self.traces.append(Trace(verdict, predictions[row], spectra.take([row])))

    def save(self) -> None:
        if not self.counts and not self.maps:
            raise RamanError(f"{self.path}: not written, as there are no spectra to draw")
        installed = set(font_manager.get_font_names())
        families = [name for name in FONTS if name in installed]
        self._fonts = [font_manager.get_font(font_manager.findfont(name)) for name in families]
        drawn = [block[:, -1].astype(int) for blocks in self.maps.values() for block in blocks]
        colours = _colours(sum((Counter(verdicts.tolist()) for verdicts in drawn), self.counts))
        with styled(**{"font.family": families}), atomic(self.path) as draft:
            panels = [(self._draw_maps, self._maps_size())] if self.maps else []
            if self.counts:
                lanes = self.counts.total() if self.counts.total() <= LANES else min(len(self.counts), LANES)
                panels.append((self._draw_spectra, (9, 1.4 + 0.75 * max(lanes, 2))))
            widths, heights = zip(*(size for _, size in panels), strict=True)
            figure = Figure((max(widths), sum(heights)))
            parts = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)[:, 0]
            for (draw, _), part in zip(panels, parts, strict=True):
                draw(part, colours)
            figure.savefig(draft, format=Path(self.path).suffix[1:].lower(), dpi=150, bbox_inches="tight")

    def _draw_spectra(self, figure: SubFigure, colours: Mapping[int, Any]) -> None:
        total, overlays = self.counts.total(), Overlays(self.card)
        if total <= LANES:
            lanes = [(trace.verdict, _caption(trace.answer), [trace]) for trace in self.traces]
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
        axes = figure.subplots()
        for number, (verdict, caption, traces) in enumerate(lanes):
            colour = RARE if verdict in (UNKNOWN, NO_SIGNAL) else colours.get(verdict, RARE)
            for trace in traces[:OVERLAID]:
                overlay = overlays.of(trace.spectrum, trace.answer)
                axes.plot(overlay.axis, 0.72 * overlay.measured - number, color=colour, linewidth=0.8, alpha=0.85)
                # Refused spectra that share a lane have no reference in common.
                if (
                    overlay.fitted
                    and trace is traces[0]
                    and (verdict >= 0 or len(traces) == 1)
                    and verdict != NO_SIGNAL
                ):
                    heights = 0.72 * overlay.total.clip(max=1) - number
                    axes.fill_between(overlay.axis, -number, heights, color=colour, alpha=0.25, linewidth=0)
            caption = self._text(caption, 130)
            axes.text(0.005, 0.76 - number, caption, transform=axes.get_yaxis_transform(), size=8, color=RARE)
        axes.set_yticks(0.3 - np.arange(len(lanes)), [self._name(lane[0]) for lane in lanes], size=11)
        axes.tick_params(axis="y", length=0)
        if axes.collections:
            title += ". Shaded: the reference, or the fitted mixture"
        axes.set(title=title, xlabel=SHIFT, xlim=self.card.range, ylim=(0.9 - max(len(lanes), 1), 1))

    def _maps_grid(self) -> tuple[int, int]:
        columns = min(len(self.maps), 3 if len(self.maps) > 4 else 2)
        return -(-len(self.maps) // columns), columns

    def _maps_size(self) -> tuple[float, float]:
        lines, columns = self._maps_grid()
        return 2.5 + 5.5 * columns, 5 * lines

    def _draw_maps(self, figure: SubFigure, colours: Mapping[int, Any]) -> None:
        layers = [(source, *_first_layer(np.concatenate(blocks))) for (source, _), blocks in self.maps.items()]
        counts = Counter(verdict for *_, rows in layers for verdict in rows[:, -1].astype(int).tolist())
        # Indexed by verdict, so the negative ones come last.
        palette = to_rgba_array(
            [colours.get(verdict, RARE) for verdict in (*range(len(self.card.classes)), *sorted(VERDICTS))]
        )
        for number, (source, names, rows) in enumerate(layers, 1):
            axes = figure.add_subplot(*self._maps_grid(), number)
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
        title = f"{total:,} {f'of {self.mapped:,} ' * (total < self.mapped)}spectra"
        patches = [Patch(facecolor=colour, edgecolor=VERDICTS[UNKNOWN][1], linewidth=0.5) for colour, _ in key]
        figure.legend(patches, [text for _, text in key], title=title, loc="outside right center", alignment="left")

    def _name(self, verdict: int) -> str:
        return VERDICTS[verdict][0] if verdict < 0 else self._text(self.card.classes[verdict], 32)

    def _text(self, text: str, width: int) -> str:
        """A character that no installed font has is spelled out, since empty boxes would all look alike."""
        return "".join(
            char if any(font.get_char_index(ord(char)) for font in self._fonts) else ascii(char)[1:-1]
            for char in shortened(printable(text), width)
        )


def _caption(answer: Prediction) -> str:
    where = f"{Path(answer.source).name} #{answer.index} {answer.name}".strip()
    return f"{where}, confidence {answer.confidence:.2f}" if answer.status == "ok" else f"{where}: {answer.reason}"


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
    return ["xyz"[min(column, 2)] for column in varying[:2].tolist()], rows[:, [*varying[:2], -1]]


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
