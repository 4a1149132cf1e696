"""Simulated spectra in the layouts of the paper's three data sets, quirks included, and in a user's."""

import csv
from pathlib import Path

import numpy as np

# Name, first and last shift, points, labels. The names and ranges are the real ones.
MLROD_FILES = [
    ("qtz_train_003s-1599.csv", 100.473, 1800.99, 420, [0]),
    ("an_train_015s_5600.csv", 96.5247, 1204.59, 300, [8]),
    ("aug_train_20s_5103.csv", 141.022, 1109.77, 280, [6]),
    ("mc_train_3s_2357.csv", 140.315, 1104.76, 290, [9]),
    ("fo_train_015s_1100.csv", 95.1249, 1100.46, 310, [5]),
    ("L_raw_granite0dust_test_015s_4084_final.csv", 100.473, 1800.29, 420, [0, 9]),
    ("granite0dust_test_030s_1373_final.csv", 95.4877, 1100.97, 300, [0]),
    ("L_raw_granite50dust_test_015s_10000.csv", 95.4877, 1100.97, 300, [0, 15]),
    ("gabbro0dust_test_015s_46_final.csv", 96.5973, 1204.94, 300, [6, 8]),
    ("L_raw_gabbro50dust_test_015s_9740.csv", 96.5973, 1204.94, 300, [6, 9]),
]
API_LABELS = ["2, 2 - Dimethoxy Propane", "4-Methyl-2-pentanone", "Acetone", "Methyl Isobutyl Ketone"]


def simulate(axis, kinds, seed=0, noise=0.05):
    """Three bands for each kind of material, on a slope, with noise."""
    random = np.random.default_rng(seed)
    shapes = {}
    for kind in set(kinds):
        centres = np.random.default_rng(kind).uniform(420, 1080, (3, 1))
        shapes[kind] = np.exp(-(((axis - centres) / 12) ** 2)).sum(0)
    rows = random.normal(0, noise, (len(kinds), len(axis)))
    for row, kind in zip(rows, kinds, strict=True):
        row += shapes[kind] + random.uniform(0, 0.3) * axis / axis.max()
    return rows


def write_mlrod_file(path, axis, labels, seed=0):
    header = ["og-idx", *(f"{shift:.6g}" for shift in axis), "label"]
    if "4084" in path.name:
        header[int(np.searchsorted(axis, 1630.89))] = "1630.89.1"
    table = np.column_stack([np.arange(len(labels)), 1000 * simulate(axis, labels, seed) + 500, labels])
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8-sig" if seed % 2 else "utf-8", newline="") as file:
        np.savetxt(file, table, fmt="%.6g", delimiter=",", header=",".join(header), comments="")


def write_mlrod(folder):
    for seed, (name, first, last, points, labels) in enumerate(MLROD_FILES):
        part, each = ("Training", 20) if "_train_" in name else ("Test", 4)
        write_mlrod_file(folder / part / name, np.linspace(first, last, points), labels * each, seed)


def write_bacteria(folder, reference=5, finetune=5, test=2):
    """So many spectra of each of the 30 isolates, on an uneven axis that descends."""
    folder.mkdir(parents=True, exist_ok=True)
    steps = np.linspace(0, 1, 1000)
    axis = 1792.4 - (1792.4 - 381.98) * (0.85 * steps + 0.15 * steps**2)
    np.save(folder / "wavenumbers.npy", axis)
    for seed, (name, each) in enumerate({"reference": reference, "finetune": finetune, "test": test}.items()):
        labels = np.repeat(np.arange(30), each)
        np.save(folder / f"X_{name}.npy", simulate(axis, labels.tolist(), seed))
        np.save(folder / f"y_{name}.npy", labels.astype(np.float64))


def write_api(folder, each=50):
    """The two names of one compound get the same bands."""
    folder.mkdir(parents=True, exist_ok=True)
    axis = np.arange(150.0, 3426.0)
    rows = simulate(axis, [0, 1, 2, 1] * each).round(3)
    with (folder / "raman_spectra_api_compounds.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*axis.tolist(), "label"])
        writer.writerows([*row, label] for row, label in zip(rows.tolist(), API_LABELS * each, strict=True))


def write_table(path, each=15, seed=0, noise=0.6, groups=0):
    """A wide CSV of three classes, noisy enough that models and seeds score differently."""
    axis, kinds = np.linspace(400, 1100, 256), [0, 1, 2] * each
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["label", *["group"][:groups], *axis.tolist()])
        for index, (kind, row) in enumerate(zip(kinds, simulate(axis, kinds, seed, noise).round(3), strict=True)):
            writer.writerow(["ABC"[kind], *([f"day {index // 3 % groups}"] if groups else []), *row.tolist()])


def write_task(folder, extra=""):
    """A user's task with one test file; returns the path of its description."""
    write_table(folder / "train.csv")
    write_table(folder / "test.csv", each=20, seed=1)
    path = folder / "mine.toml"
    path.write_text(f'train = "train.csv"\npoints = 256\n{extra}\n[subsets.later]\nfiles = "test.csv"\n', "utf-8")
    return path
