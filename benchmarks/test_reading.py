"""Reading files, beside the quickest thing that a user could write instead. The spectra are simulated."""

import numpy as np
import pyarrow.csv
import pytest

from ramankit.spectra import Spectra, read, read_labelled, resample, stream, write

POINTS = 1_000
AXIS = np.round(200 + np.cumsum(np.linspace(3.5, 2.5, POINTS)), 3)


def simulated(count):
    return np.round(np.random.default_rng(0).uniform(500, 60_000, (count, POINTS)), 2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """5,000 two-column files in five classes."""
    root = tmp_path_factory.mktemp("folder")
    for index, row in enumerate(simulated(5_000)):
        path = root / f"class{index % 5}" / f"{index}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(map("{:.3f}\t{:.6f}\n".format, AXIS.tolist(), row.tolist())), encoding="ascii")
    return root


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """20,000 labelled spectra, 180 MB."""
    path = tmp_path_factory.mktemp("wide") / "wide.csv"
    write(path, Spectra(AXIS, simulated(20_000), labels=["PE", "PP"] * 10_000))
    return path


def timed(benchmark, function):
    return benchmark.pedantic(function, rounds=3, warmup_rounds=1)


@pytest.mark.benchmark(group="folder of 5,000 files")
@pytest.mark.parametrize("reader", ["ramankit", "numpy.loadtxt"])
def test_folder(benchmark, folder, reader):
    readers = {
        "ramankit": lambda: read_labelled(folder),
        "numpy.loadtxt": lambda: [np.loadtxt(path) for path in sorted(folder.rglob("*.txt"))],
    }
    assert len(timed(benchmark, readers[reader])) == 5_000


@pytest.mark.benchmark(group="wide CSV of 20,000 spectra")
@pytest.mark.parametrize("reader", ["ramankit read", "ramankit stream", "pyarrow"])
def test_wide_csv(benchmark, wide, reader):
    readers = {
        "ramankit read": lambda: len(read(wide)),
        "ramankit stream": lambda: sum(map(len, stream(wide))),
        "pyarrow": lambda: len(pyarrow.csv.read_csv(wide)),
    }
    assert timed(benchmark, readers[reader]) == 20_000


@pytest.mark.benchmark(group="resampling 2,000 spectra")
@pytest.mark.parametrize("method", ["ramankit", "numpy.interp"])
def test_resampling(benchmark, method):
    spectra, target = Spectra(AXIS, simulated(2_000)), np.arange(210, 3190, 2.0)
    methods = {
        "ramankit": lambda: resample(spectra, target)[0],
        "numpy.interp": lambda: np.array([np.interp(target, AXIS, row) for row in spectra.intensities]),
    }
    assert timed(benchmark, methods[method]).shape == (2_000, len(target))
