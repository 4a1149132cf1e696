"""The particles of a map: connected pixels with one answer, and their sizes in the file's units."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ramankit.infer.predictions import Prediction

log = logging.getLogger(__name__)

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

SAMPLE = 2000  # Pixels whose neighbours give the grid's spacing and angle
OFF_GRID = 0.25  # Steps by which a stage may miss a grid line


class Particle(NamedTuple):
    source: str
    group: str
    status: str  # ok, mixture or unknown
    label: str  # Of a mixture, its components
    pixels: int
    area: float
    diameter: float  # Of a circle with that area
    width: float  # Along the map's two directions
    height: float
    x: float  # The centre
    y: float
    confidence: float  # The mean over its pixels

    @property
    def material(self) -> str:
        return self.label or f"({self.status})"


def find_particles(answers: Iterable[Prediction]) -> list[Particle]:
    """The particles of every map among the answers, each map's largest first.

    Pixels that share a side or a corner are connected. Substrate (`no_signal`) and invalid pixels are no particles.
    """
    finder = ParticleFinder()
    for answer in answers:
        finder.add(answer)
    return finder.finish()


def material_of(answer: Prediction) -> str:
    """The label, or a mixture's labels, or nothing."""
    return answer.label or " + ".join(sorted(part.label for part in answer.components))


class ParticleFinder:
    """Takes answers in the order of their files, and holds only the present file's pixels, at 40 bytes each."""

    def __init__(self) -> None:
        self.particles: list[Particle] = []
        self.maps: set[tuple[str, str]] = set()  # The source and group of each map, with or without particles
        self._last = "", -1
        self._kinds: dict[tuple[str, str], int] = {}  # A number for each status and label
        self._pixels: dict[str, array[float]] = defaultdict(lambda: array("d"))  # By group: x, y, z, kind, confidence

    def add(self, answer: Prediction) -> None:
        if answer.source != self._last[0] or answer.index <= self._last[1]:
            self.finish()
        self._last = answer.source, answer.index
        if len(answer.position) >= 2:
            empty = answer.status == "invalid" or answer.cause == "no_signal"
            kind = -1 if empty else self._kinds.setdefault((answer.status, material_of(answer)), len(self._kinds))
            self._pixels[answer.group].extend((*(*answer.position, 0)[:3], kind, answer.confidence or 0))

    def finish(self) -> list[Particle]:
        source = self._last[0]
        for group, values in self._pixels.items():
            pixels = np.array(values).reshape(-1, 5)
            pixels = pixels[np.isfinite(pixels).all(1)]
            if grid := _grid(pixels[:, :3]):
                self.maps.add((source, group))
                kinds = list(self._kinds)
                found = (Particle(source, group, *kinds[kind], *sizes) for kind, *sizes in _measure(pixels, *grid))
                self.particles += sorted(found, key=lambda particle: -particle.area)
            elif len(pixels) > 3:
                log.warning("%s: the positions form no regular grid, so no particles are counted", source)
        self._pixels.clear()
        return self.particles


def _grid(positions: Floats) -> tuple[Integers, Floats] | None:
    """Each pixel's column, row and layer, and the two steps. None for a line, or for scattered points."""
    from scipy.spatial import KDTree

    places = positions[:, 0] + 1j * positions[:, 1]
    distinct = np.unique(places)
    if len(distinct) < 4:
        return None
    points = np.column_stack([distinct.real, distinct.imag])
    sample = np.random.default_rng(0).permutation(len(points))[:SAMPLE]
    nearest = KDTree(points, balanced_tree=False).query(points[sample], k=2)[1][:, 1]
    steps = distinct[nearest] - distinct[sample]
    spacing = float(np.median(np.abs(steps)))
    # A grid looks the same after a quarter turn, so four times each step's angle is the same.
    for angle in (0, np.angle(((steps / np.abs(steps)) ** 4).mean()) / 4):
        turned = places * np.exp(-1j * angle)
        columns, rows = _lines(turned.real, spacing), _lines(turned.imag, spacing)
        if not (columns and rows):
            continue
        cells = columns[0] * (rows[0].max() + 1) + rows[0]
        taken = np.unique(cells)
        # Where places repeat, z tells layers apart. Otherwise it only follows the surface.
        layers = np.unique(positions[:, 2], return_inverse=True)[1] * (2 * len(taken) <= len(cells))
        in_rows, in_columns = np.isin(taken + 1, taken).mean(), np.isin(taken + rows[0].max() + 1, taken).mean()
        if min(in_rows, in_columns) >= 1 / 3 and (layers.any() or len(taken) >= 0.9 * len(cells)):
            return np.column_stack([columns[0], rows[0], layers]), np.array([columns[1], rows[1]])
    return None


def _lines(values: Floats, spacing: float) -> tuple[Integers, float] | None:
    """The number of the grid line that each value lies on, and the step between lines."""
    ordered = np.sort(values)
    line = ordered[1:][np.diff(ordered) > spacing / 2].searchsorted(values, "right")
    sizes = np.bincount(line)
    centres = ordered[sizes.cumsum() - (sizes + 1) // 2]  # Medians, and weights below: a few strays move nothing.
    if len(centres) < 2:
        return None
    gaps = np.diff(centres)
    steps = gaps / np.quantile(gaps, 0.5, method="lower")
    whole = np.abs(steps - steps.round()) <= OFF_GRID
    weights = np.minimum(sizes[:-1], sizes[1:]) * (whole & (steps > 0.5))
    step = float(gaps @ weights / (steps.round() @ weights))
    if whole.mean() < 0.8 or np.abs(values - centres[line]).max() > 2 * OFF_GRID * step:
        return None
    return np.append(0, steps.round().clip(1).cumsum()).astype(np.int64)[line], step


def _measure(pixels: Floats, cells: Integers, steps: Floats) -> Iterator[tuple[Any, ...]]:
    """Each connected component's kind, and then the numbers of a `Particle`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    pixels, cells = pixels[pixels[:, 3] >= 0], cells[pixels[:, 3] >= 0]
    if not len(pixels):
        return
    # The kind is a fourth coordinate, which keeps unlike pixels out of each other's reach.
    tree = KDTree(np.column_stack([cells, 2 * pixels[:, 3]]), balanced_tree=False)
    pairs = tree.query_pairs(1, p=np.inf, output_type="ndarray")
    links = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(pixels),) * 2)
    particle = connected_components(links, directed=False)[1]

    order = particle.argsort(kind="stable")
    counts = np.bincount(particle)
    starts = counts.cumsum() - counts
    x, y, _, _, confidence = np.add.reduceat(pixels[order], starts).T / counts
    flat = cells[order, :2]
    extent = (np.maximum.reduceat(flat, starts) - np.minimum.reduceat(flat, starts) + 1) * steps
    seen_from_above = (
        np.unique(np.column_stack([particle, cells[:, :2]]), axis=0)[:, 0] if cells[:, 2].any() else particle
    )
    area = np.bincount(seen_from_above) * steps.prod()
    columns = pixels[order[starts], 3].astype(int), counts, area, 2 * np.sqrt(area / np.pi), *extent.T, x, y, confidence
    yield from zip(*(column.tolist() for column in columns), strict=True)
