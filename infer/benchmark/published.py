"""The figures that the paper and its authors give."""

import csv
from functools import cache
from importlib.resources import files

TABLE_OF_TASK = {"mlrod": 3, "bacteria-30": 4, "bacteria-8": 4, "api": 5}
TABLE_1_SHAPE = (1024, 15)  # Points and classes


@cache
def published_scores() -> dict[tuple[str, str, str], dict[str, float]]:
    """By task, subset and model: the paper's scores, and the authors' later five-run means and deviations.

    Keys are `paper_X`, `five_run_X` and `five_run_X_sd`, for X `accuracy` and `macro_f1`. All are fractions.
    The paper itself has no baselines.
    """
    return {
        (row.pop("task"), row.pop("subset"), row.pop("model")): {
            name: round(float(cell) / (100 if "accuracy" in name else 1), 4) for name, cell in row.items() if cell
        }
        for row in _shipped("published_scores.csv")
    }


@cache
def published_sizes() -> dict[str, tuple[int, int]]:
    """Table 1: each network's parameters and MACs at `TABLE_1_SHAPE`."""
    return {row["model"]: (int(row["parameters"]), int(row["macs"])) for row in _shipped("published_sizes.csv")}


def _shipped(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(files(__package__).joinpath(name).read_text(encoding="utf-8").splitlines()))
