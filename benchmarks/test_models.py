"""The bare ONNX files, beside the plain exports, on ONNX Runtime and on OpenVINO with its defaults."""

from functools import cache, lru_cache
from itertools import product

import numpy as np
import pytest
import torch

from ramankit.infer.profiling import executed_macs
from ramankit.infer.runtime import open_session
from ramankit.models.networks.registry import PUBLISHED

THREADS = 2
TURNS = 5
BATCHES = {"ramannet": (1, 128, 512, 2048), "transformer": (1, 16, 64), "deepcnn": (1, 32, 128, 512)}
SIDES = list(product(("plain", "float32", "int8"), ["onnxruntime", "openvino"] + ["cuda"] * torch.cuda.is_available()))
SIDES.append(("product", "onnxruntime"))
# The sides take short turns, so that a machine whose speed drifts treats them alike.
CASES = [
    (name, kind, runtime, batch)
    for name in (*PUBLISHED, "default")
    for _ in range(TURNS)
    for batch in BATCHES.get(name, (1, 8, 32, 128))
    for kind, runtime in SIDES
]


@lru_cache(len(SIDES))
def runner(path, runtime):
    if runtime == "openvino":
        core = pytest.importorskip("openvino").Core()
        request = core.compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": THREADS}).create_infer_request()
        return lambda rows: request.infer([rows], share_inputs=True, share_outputs=True)
    session = open_session(path, "cuda" if runtime == "cuda" else "cpu", THREADS)
    return lambda rows: session.run(None, {"spectra": rows})


@cache
def macs_of(path):
    return executed_macs(path, {"spectra": np.random.default_rng(0).random((1, 1024), np.float32)})


@pytest.mark.benchmark(max_time=0.1, min_rounds=2)
@pytest.mark.parametrize(("name", "kind", "runtime", "batch"), CASES)
def test_file(benchmark, files, name, kind, runtime, batch):
    run, rows = runner(files(name)[kind], runtime), np.random.default_rng(0).random((batch, 1024), np.float32)
    run(rows)
    assert len(benchmark(run, rows)[0]) == batch
    if kind in ("float32", "product") and (runtime, batch) == ("onnxruntime", 1):
        benchmark.extra_info["macs"] = macs_of(files(name)[kind])
