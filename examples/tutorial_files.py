"""Write the simulated instrument files of docs/tutorial.md into a new folder: python tutorial_files.py FOLDER"""

import sys
from pathlib import Path

import numpy as np

from ramankit.train.simulation import POLYMERS, simulate_polymers

CLASSES = ("PE", "PET", "PP", "PS", "PVC")
OUR_AXIS, THEIR_AXIS = np.linspace(200, 3200, 1001), np.linspace(400, 2000, 801)
PARTICLES = [("PE", 6, 6, 4), ("PE", 25, 4, 2), ("PP", 16, 14, 3), ("PET", 26, 17, 3), ("calcite", 5, 18, 2)]


def measure(material, count=1, seed=0, axis=OUR_AXIS):
    """Spectra of one specimen, which share their calibration and resolution."""
    seed = 100 * seed + [*POLYMERS, "calcite"].index(material)
    return simulate_polymers(count, seed, [material], instruments=1, axis=axis).intensities


def substrate(count):
    return np.random.default_rng(0).normal(900 + OUR_AXIS / 10, 25, (count, len(OUR_AXIS)))


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def save_ours(path, row):
    """As a microscope's software exports it: settings, then two columns."""
    points = "".join(f"{shift:.1f}\t{counts:.0f}\n" for shift, counts in zip(OUR_AXIS, row, strict=True))
    save(path, f"#Remark=\tSIMULATED\n#Acq. time (s)=\t5\n#Laser (nm)=\t532\n{points}")


def save_theirs(path, row):
    """Another make, on a German computer: semicolons, decimal commas, and the highest shift first."""
    points = "".join(f"{shift:.1f};{counts:.1f}\n" for shift, counts in zip(THEIR_AXIS[::-1], row[::-1], strict=True))
    save(path, f"Comment;SIMULATED\nRaman shift (cm-1);Intensity\n{points.replace('.', ',')}")


def save_map(path, width=32, height=24, step=5):
    """Round particles on a bare filter, a row for each pixel."""
    y, x = np.indices((height, width)).reshape(2, -1)
    rows = substrate(len(x))
    for number, (material, centre_x, centre_y, radius) in enumerate(PARTICLES):
        inside = np.hypot(x - centre_x, y - centre_y) <= radius + 0.5
        rows[inside] += measure(material, inside.sum(), 70 + number)
    heading = "\t".join(["x", "y", *(f"{shift:.1f}" for shift in OUR_AXIS)])
    np.savetxt(path, np.column_stack([step * x, step * y, rows]), "%.0f", "\t", header=heading, comments="")


def write_files(folder):
    for material in CLASSES:
        for number in range(1, 9):
            for spot, row in enumerate(measure(material, 3, number), 1):
                save_ours(folder / "spectra" / material / f"{material}-{number}" / f"spot{spot}.txt", row)
            save_theirs(
                folder / "other_lab" / material / f"{material}-{20 + number}.csv",
                measure(material, 1, 20 + number, THEIR_AXIS)[0],
            )
    save_ours(folder / "spectra/PP/PP-4/spot2.txt", measure("PE", seed=40)[0])  # A mistake, for the report to find

    pe, pp, pet, calcite = (measure(material, seed=50)[0] for material in ("PE", "PP", "PET", "calcite"))
    blend = 10_000 * (pe / np.ptp(pe) + pp / np.ptp(pp))
    for name, row in {"bottle": pet, "blend": blend, "chalk": calcite, "blank": substrate(1)[0]}.items():
        save_ours(folder / "samples" / f"{name}.txt", row)
    save_map(folder / "filter.txt")

    for material in POLYMERS:
        save_ours(folder / "references" / f"{material}.txt", measure(material, seed=60)[0])
    for name, row in {"sack1": measure("PP", seed=61)[0], "sack2": pe, "sack3": blend}.items():
        save_ours(folder / "delivery" / f"{name}.txt", row)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("usage: python tutorial_files.py FOLDER, where FOLDER does not exist yet")
    write_files(Path(sys.argv[1]))
