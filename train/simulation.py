"""Simulated spectra, for the demo, tests and benchmarks. They are no substitute for measurements."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ramankit.errors import UsageError
from ramankit.spectra import Spectra
from ramankit.spectra.simulation import hump, lorentzian

# Each band's position in cm-1, as the literature gives it, and its rough height beside the strongest.
# fmt: off
POLYMER_BANDS = {
    "PA6": {932: .15, 1063: .2, 1080: .2, 1126: .3, 1280: .2, 1308: .2, 1443: .45, 1636: .25, 2870: .7, 2900: 1,
            2925: .9},
    "PC": {637: .45, 706: .45, 735: .3, 888: .9, 1112: .8, 1180: .5, 1236: .45, 1603: .6, 1775: .1, 2915: .35,
           2975: .45, 3075: 1},
    "PE": {1063: .25, 1130: .3, 1170: .04, 1296: .35, 1418: .1, 1440: .25, 1461: .17, 2848: .75, 2882: 1},
    "PET": {632: .3, 702: .08, 795: .1, 858: .25, 998: .1, 1096: .2, 1117: .12, 1184: .1, 1290: .45, 1415: .08,
            1615: 1, 1727: .65, 2965: .15, 3080: .3},
    "PMMA": {365: .1, 484: .1, 601: .25, 813: .5, 967: .15, 988: .15, 1452: .3, 1729: .17, 2845: .2, 2952: 1,
             3000: .35},
    "PP": {398: .2, 809: .45, 841: .4, 973: .2, 998: .1, 1036: .1, 1152: .25, 1168: .15, 1219: .1, 1330: .3,
           1360: .12, 1436: .15, 1459: .35, 2840: .65, 2883: 1, 2953: .6},
    "PS": {621: .15, 796: .1, 1001: 1, 1032: .27, 1155: .12, 1183: .12, 1450: .08, 1583: .1, 1602: .28, 2852: .1,
           2904: .2, 3054: .5},
    "PVC": {362: .2, 638: .75, 696: .55, 1100: .1, 1175: .1, 1330: .15, 1430: .35, 2915: 1, 2970: .3},
}
FOREIGN_BANDS = {"calcite": {282: .35, 712: .12, 1086: 1, 1436: .03, 1749: .02}}
# fmt: on
POLYMERS = tuple(POLYMER_BANDS)
AXIS = np.linspace(200, 3200, 1201)


def simulate_polymers(
    per_class: int, seed: int = 0, materials: Sequence[str] = POLYMERS, instruments: int = 10, axis: ArrayLike = AXIS
) -> Spectra:
    """`per_class` labelled spectra of each material, measured in turn on simulated instruments, which are the groups.

    Instruments differ in calibration, resolution and response; samples in band heights, fluorescence and noise.
    """
    library = POLYMER_BANDS | FOREIGN_BANDS
    if unknown := [name for name in materials if name not in library]:
        raise UsageError(f"cannot simulate {', '.join(unknown)}: choose from {', '.join(library)}")
    random, shifts = np.random.default_rng(seed), np.asarray(axis, np.float64)
    place = (shifts - shifts.min()) / np.ptp(shifts)
    instrument = np.arange(per_class) % instruments
    offset, stretch, tilt = random.normal(0, (1.5, 5e-4, 0.4), (instruments, 3))[instrument].T[..., None]
    resolution = random.uniform(4, 8, instruments)[instrument, None]
    seen, response = shifts * (1 + stretch) + offset, np.exp(tilt * (place - 0.5))

    blocks = []
    for name in materials:
        rows = np.zeros_like(seen)
        for position, height in library[name].items():
            half_width = resolution * (2 if position > 2700 else 1)  # C-H stretches are broad.
            rows += height * random.lognormal(0, 0.15, (per_class, 1)) * lorentzian(seen, position, half_width)
        fluorescence, centre, breadth, noise, counts = random.random((5, per_class, 1))
        rows += fluorescence**2 * hump(place, centre, 0.3 + breadth)
        rows = rows * response + random.normal(0, 0.003 + 0.02 * noise, rows.shape)
        blocks.append((1000 + 19_000 * counts) * (rows + 0.1))
    labels = [name for name in materials for _ in range(per_class)]
    groups = [f"instrument {number + 1}" for number in instrument] * len(materials)
    return Spectra(shifts, np.concatenate(blocks).round(1), labels, groups, source="simulated")


def simulate_cultures(days: int, each: int = 30, seed: int = 0) -> Spectra:
    """Single cells of five strains, as mixtures of 30 invented molecules. The groups are the days.

    Two strains differ about as much as two cells of one strain do, and each day has its own medium, calibration
    and detector response.
    """
    chemistry, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    axis, (day, strain, _) = np.linspace(500, 1800, 1000), np.indices((days, 5, each)).reshape(3, -1)
    centres, widths, heights = chemistry.uniform((500, 5, 0), (1800, 20, 1), (30, 12, 3)).T[..., None]
    molecules = (heights**2 * lorentzian(axis, centres, widths)).sum(0)
    usual, strains = chemistry.normal(0, 1, 30), chemistry.normal(0, 0.1, (5, 30))
    covariation = chemistry.normal(0, 0.06, (6, 30))  # Molecules that vary together
    cells = random.normal(size=(len(day), 6)) @ covariation + random.normal(0, 0.08, (len(day), 30))
    rows = np.exp(usual + strains[strain] + cells + random.normal(0, 0.06, (days, 30))[day]) @ molecules
    rows += np.gradient(rows, axis, axis=1) * random.normal(0, 1, (days, 1))[day]
    rows = rows / rows.max() + random.uniform(0, 2, (len(day), 1)) * (1800 / (axis + 1000))
    waves = _waves(40, len(axis))
    rows = rows * np.exp(random.normal(0, 0.03, (days, 40)) @ waves)[day] + random.normal(0, 0.005, rows.shape)
    return Spectra(axis, rows, [f"strain {n + 1}" for n in strain], [f"day {n + 1}" for n in day], source="simulated")


def simulate_cells(replicates: int, each: int, seed: int = 0, chemistry: int = 0, phases: int = 3) -> Spectra:
    """Single cells in growth phases, as mixtures of 12 invented molecules. The groups are the replicates.

    Replicates differ more than phases do: in substrate, focus, baseline, calibration and detector response. So, by
    less, do the cultures within a replicate. `chemistry` seeds the molecules and the phases.
    """
    fixed, random = np.random.default_rng([0, chemistry]), np.random.default_rng([1, seed, chemistry])
    axis, (replicate, phase, _) = np.linspace(500, 1800, 1024), np.indices((replicates, phases, each)).reshape(3, -1)

    def bands(count: int, each: int, narrowest: float, widest: float) -> NDArray[np.float64]:
        centres, widths, heights = fixed.uniform((500, narrowest, 0), (1800, widest, 1), (count, each, 3)).T[..., None]
        return np.asarray((heights**2 / (1 + ((axis - centres) / widths) ** 2)).sum(0))

    def effects(size: int, of_replicate: float, of_culture: float = 0, of_cell: float = 0) -> NDArray[np.float64]:
        cultures = random.normal(0, of_replicate, (replicates, 1, size))
        cultures = cultures + random.normal(0, of_culture, (replicates, phases, size))
        return np.asarray(random.normal(cultures[replicate, phase], of_cell))

    molecules, substrates = bands(12, 10, 5, 22), bands(3, 4, 20, 120)
    amounts = fixed.normal(0, 0.7, 12) + fixed.normal(0, 0.13, (phases, 12))[phase] + effects(12, 0.05, 0.04, 0.09)
    rows = np.exp(amounts) @ molecules
    rows *= np.exp(effects(1, 0.4, 0.25, 0.25)) / rows.max(1, keepdims=True)
    rows += 0.4 * np.exp(effects(3, 0.6, 0.2, 0.15)) @ (substrates / substrates.max(1, keepdims=True))
    rows += np.gradient(rows, axis, axis=1) * effects(1, 1)
    rows += 2 + effects(8, 0.5, 0.25, 0.2) @ _waves(8, len(axis), 1.5)
    rows = rows * np.exp(effects(40, 0.02) @ _waves(40, len(axis))) + random.normal(0, 0.03, rows.shape)
    labels, groups = [f"phase {n + 1}" for n in phase], [f"replicate {n + 1}" for n in replicate]
    return Spectra(axis, rows, labels, groups, source="simulated")


def _waves(count: int, points: int, falloff: float = 1) -> NDArray[np.float64]:
    orders = np.arange(1, count + 1)[:, None]
    return np.asarray(np.cos(orders * np.linspace(0, np.pi, points)) / orders**falloff)
