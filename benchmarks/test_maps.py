"""Peak memory and processor time of the commands on simulated maps. The largest text takes 4 GB of disk."""

import json
import subprocess
import sys

import numpy as np
import pytest
from spectra_samples import save_wdf

from ramankit.spectra import Spectra, write
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers

COUNTS = (10_000, 100_000)
AXIS = np.linspace(190, 3210, 1000)
PROGRAM = """
import json, sys, time
from ramankit.infer.commands import main
status = main(sys.argv[1:])
peak = next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line)
print(json.dumps({"status": status, "peak_mb": peak * 1024 / 1e6, "cpu_s": time.process_time()}))
"""


def save_map(path, count):
    rows = simulate_polymers(50, materials=["PE", "PP"], axis=AXIS).intensities
    places = np.column_stack(np.divmod(np.arange(count), 250)[::-1]) * 1.5
    if path.suffix == ".h5":
        write(path, Spectra(AXIS, np.resize(rows, (count, len(AXIS))), positions=places))
    elif path.suffix == ".wdf":
        save_wdf(path, AXIS[::-1], (rows[number % len(rows), ::-1] for number in range(count)), places)
    else:  # As Renishaw's software exports it
        points = [[b"", *(b"%f\t%f\n" % point for point in zip(AXIS[::-1], row[::-1], strict=True))] for row in rows]
        with path.open("wb") as file:
            file.write(b"#X\t\t#Y\t\t#Wave\t\t#Intensity\n")
            file.writelines((b"%f\t%f\t" % (x, y)).join(points[n % len(rows)]) for n, (x, y) in enumerate(places))
    return path


@pytest.fixture(scope="module", params=[".txt", ".wdf", ".h5"])
def maps(request, tmp_path_factory):
    paths = [save_map(tmp_path_factory.mktemp("map") / f"map{request.param}", count) for count in COUNTS]
    yield paths
    for path in paths:
        path.unlink()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.onnx"
    fit(simulate_polymers(70), path, epochs=20, report=False)
    return path


def measured(*arguments):
    command = [sys.executable, "-c", PROGRAM, *map(str, arguments)]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("job", ["classify and plot", "convert to .csv", "convert to .h5"])
def test_map(benchmark, model, maps, tmp_path, job):
    output = tmp_path / ("out.h5" if job.endswith(".h5") else "out.csv")
    arguments = ["convert"]
    if job.startswith("classify"):
        arguments = ["--model", model, "--plot", tmp_path / "map.png"]
    small, large = benchmark.pedantic(lambda: [measured(*arguments, path, "-o", output) for path in maps])
    output.unlink()
    benchmark.extra_info.update(zip(map(str, COUNTS), (small, large), strict=True))
    print(f"\n{maps[0].suffix}, {job}: {small} for {COUNTS[0]:,}; {large} for {COUNTS[1]:,}")
    assert small["status"] == large["status"] == 0
    assert large["peak_mb"] < 500
