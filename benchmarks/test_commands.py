"""The commands and the Python API, on small and large inputs, beside the least that their work could take."""

import compileall
import subprocess
import sys

import numpy as np
import pyarrow.csv
import pytest
from timing import AVX2, TURNS

import ramankit
from ramankit.infer import Classifier
from ramankit.spectra import read, stream, write
from ramankit.train.simulation import simulate_polymers

BLOCK = 2_000
PEAK = "import atexit; atexit.register(lambda: print(*(l for l in open('/proc/self/status') if 'VmHWM' in l)))"


@pytest.fixture(scope="module", autouse=True)
def bytecode():
    """As pip leaves any installed package, and the libraries that ours is timed against."""
    for package in (ramankit, ramankit.infer, ramankit.spectra):
        compileall.compile_dir(package.__path__[0], quiet=1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Wide CSV files by their number of spectra, on another axis than the models'. The largest takes 2 GB."""
    folder = tmp_path_factory.mktemp("data")
    write(
        folder / "block.csv", simulate_polymers(BLOCK // 2, materials=["PE", "PP"], axis=np.linspace(190, 3210, 1000))
    )
    header, *lines = (folder / "block.csv").read_bytes().splitlines(keepends=True)
    paths = {count: folder / f"{count}.csv" for count in (1, BLOCK, 20_000, 200_000)}
    for count, path in paths.items():
        with path.open("wb") as file:
            file.writelines([header, *(lines * -(-count // BLOCK))[:count]])
    yield paths
    paths[200_000].unlink()


def python(code, environment=None):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True, env=environment
    ).stdout


def command(module, *arguments):
    return f"from ramankit.{module} import main; raise SystemExit(main({list(map(str, arguments))}))"


@pytest.mark.parametrize("name", ["imports", "ramannet", "sanet", "default"] * TURNS)
def test_cold_start(benchmark, files, data, name):
    code = "import os; os.environ['ORT_DISABLE_TELEMETRY'] = '1'; import numpy, onnxruntime"
    if name != "imports":
        code = command("infer.commands", data[1], "--model", files(name)["float32"])
    output = benchmark.pedantic(python, [code], rounds=4, warmup_rounds=1)
    assert name == "imports" or len(output.splitlines()) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize("job", [20_000, 200_000, "parsing", "model", "pyarrow"] * 2)
def test_streaming(benchmark, files, data, tmp_path, job):
    """The command on so many spectra, or one part of its work on the most."""
    model = files("ramannet")["float32"]
    if job in data:
        code = command("infer.commands", data[job], "--model", model, "-o", tmp_path / "out.csv")
        peak = benchmark.pedantic(python, [f"{PEAK}\n{code}"])
        benchmark.extra_info["peak_mb"] = int(peak.split()[1]) / 1024
        assert len((tmp_path / "out.csv").read_bytes().splitlines()) == job + 1
        return
    classifier, rows = Classifier(model, "cpu"), np.random.default_rng(0).random((BLOCK, 1024), np.float32)
    parts = {
        "parsing": lambda: sum(map(len, stream(data[200_000]))),
        "pyarrow": lambda: len(pyarrow.csv.read_csv(data[200_000])),
        "model": lambda: sum(len(classifier.run(rows)[0]) for _ in range(200_000 // BLOCK)),
    }
    assert benchmark.pedantic(parts[job]) == 200_000


@pytest.mark.benchmark(max_time=0.2, min_rounds=2)
@pytest.mark.parametrize("interface", ["Classifier", "bare file"] * TURNS)
@pytest.mark.parametrize("count", [1, BLOCK])
@pytest.mark.parametrize("name", ["ramannet", "default"])
def test_python(benchmark, files, data, name, interface, count):
    classifier, spectra = Classifier(files(name)["float32"], "cpu"), read(data[count])
    feed = {"spectra": np.random.default_rng(0).random((count, 1024), np.float32)}
    calls = {
        "Classifier": lambda: list(classifier.predict(spectra)),
        "bare file": lambda: classifier.session.run(None, feed)[0],
    }
    assert len(benchmark(calls[interface])) == count


@pytest.mark.parametrize(
    "line",
    [
        "raman-infer inspect {model}",
        "raman-infer profile {model}",
        "raman-infer evaluate {data} --model {model}",
        "raman-infer evaluate {data} --model {model} --report {out}.html",
        "raman-infer {data} --model {model} --plot {out}.png",
        "raman-infer convert {data} -o {out}.h5",
        "raman-export {checkpoint} -o {out}.onnx",
        "raman-export {checkpoint} -o {out}.onnx --int8",
        "raman-train {data} --model linear -o {out}.onnx",
        "raman-train demo",
    ],
)
def test_command(benchmark, files, data, tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    paths = files("default")
    places = {"model": paths["float32"], "checkpoint": paths["checkpoint"], "data": data[BLOCK], "out": "out"}
    program, *arguments = (word.format(**places) for word in line.split())
    module = {"raman-infer": "infer.commands", "raman-export": "export.command", "raman-train": "train.commands"}[
        program
    ]
    environment = AVX2 if program == "raman-train" else None
    assert benchmark.pedantic(python, [command(module, *arguments), environment]) or any(tmp_path.iterdir())
