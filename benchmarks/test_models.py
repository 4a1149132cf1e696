"""The bare ONNX files, beside the plain exports, on ONNX Runtime and on OpenVINO with its defaults."""

from functools import cache
from itertools import product

import numpy as np
import plain_models
import pytest
import torch
from timing import TURNS, runner

from ramankit.infer.profiling import executed_macs
from ramankit.infer.runtime import quantization
from ramankit.models.networks.registry import PUBLISHED

BATCHES = {"ramannet": (1, 512, 2048), "transformer": (1, 32), "deepcnn": (1, 128, 512)}
SIDES = list(product(("plain", "float32", "int8"), ["onnxruntime", "openvino"] + ["cuda"] * torch.cuda.is_available()))
SIDES += product(("plain static", "plain dynamic", "product"), ["onnxruntime"])
CASES = [
    (name, kind, runtime, batch)
    for name in (*PUBLISHED, "default")
    for _ in range(TURNS)
    for batch in BATCHES.get(name, (1, 32, 128))
    for kind, runtime in SIDES
]


class Product(torch.nn.Linear):
    """A lone matrix product that fits the cache: as near to the processor's peak as a model could come."""

    def forward(self, spectra):
        return super().forward(spectra.reshape(-1, self.in_features)).reshape(-1, 1024)


@pytest.fixture(scope="module")
def peers(tmp_path_factory):
    """`peers(name)` gives the plain export, that quantised in both ways by ONNX Runtime's tool, and a lone product."""
    folder, tools = tmp_path_factory.mktemp("peers"), quantization()
    plain_models.write(Product(256, 256), lone := str(folder / "product.onnx"))

    class Calibration:
        def __init__(self):
            self.feeds = ({"spectra": rows} for rows in np.random.default_rng(0).random((2, 8, 1024), np.float32))

        def get_next(self):
            return next(self.feeds, None)

    @cache
    def peers(name):
        plain, prepared, static, dynamic = (str(folder / f"{name}.{number}.onnx") for number in range(4))
        plain_models.export(name, plain)
        tools.quant_pre_process(plain, prepared, skip_symbolic_shape=True)
        tools.quantize_static(prepared, static, Calibration(), activation_type=tools.QuantType.QUInt8)
        tools.quantize_dynamic(prepared, dynamic, op_types_to_quantize=["MatMul"])
        return {"plain": plain, "plain static": static, "plain dynamic": dynamic, "product": lone}

    return peers


@cache
def macs_of(path):
    return executed_macs(path, {"spectra": np.random.default_rng(0).random((1, 1024), np.float32)})


@pytest.mark.benchmark(max_time=0.05, min_rounds=1)
@pytest.mark.parametrize(("name", "kind", "runtime", "batch"), CASES)
def test_file(benchmark, files, peers, name, kind, runtime, batch):
    path = (files(name) | peers("sanet" if name == "default" else name))[kind]
    run, rows = runner(path, runtime), np.random.default_rng(0).random((batch, 1024), np.float32)
    run(rows)
    assert len(benchmark(run, rows)[0]) == batch
    if kind in ("float32", "product") and (runtime, batch) == ("onnxruntime", 1):
        benchmark.extra_info["macs"] = macs_of(path)
