"""Why there are three ways to parse a table: each beside the others and `numpy.loadtxt`, in processor time."""

import io
import time

import numpy as np
import pytest

from ramankit.spectra.tables import parsing
from ramankit.spectra.tables.dialect import Dialect

# Lines, columns and the form of a number
TABLES = {
    "one spectrum": (1_000, 2, "%.6f"),
    "one spectrum, 17 digits": (1_000, 2, "%.17g"),
    "16 MB wide": (1_800, 1_000, "%.2f"),
    "16 MB wide, 17 digits": (900, 1_000, "%.17g"),
    "16 MB long": (320_000, 4, "%.6f"),
}
PARSERS = {
    "orjson": lambda text, dialect: parsing.as_json(text, dialect),
    "pyarrow": lambda text, dialect: parsing.with_arrow(text, dialect, dialect.numeric, [], np.float64).numbers,
    "cell by cell": lambda text, dialect: parsing.cell_by_cell(text, dialect, dialect.numeric, [], np.float64).numbers,
    "numpy.loadtxt": lambda text, dialect: np.loadtxt(io.BytesIO(text), delimiter="\t"),
}


@pytest.mark.benchmark(timer=time.process_time, max_time=0.2, min_rounds=3, warmup=True, warmup_iterations=1)
@pytest.mark.parametrize("parser", PARSERS)
@pytest.mark.parametrize("table", TABLES)
def test_parser(benchmark, table, parser):
    lines, width, form = TABLES[table]
    values, file = np.random.default_rng(0).uniform(500, 60_000, (lines, width)), io.BytesIO()
    np.savetxt(file, values, form, "\t")
    benchmark.group = table
    parsed = benchmark(PARSERS[parser], file.getvalue(), Dialect("\t", width, tuple(range(width))))
    np.testing.assert_allclose(parsed, values, atol=0.01)
