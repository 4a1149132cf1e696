"""A model file's size and speed."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from ramankit.files import StrPath
from ramankit.infer.classifier import Classifier
from ramankit.infer.runtime import open_session

BATCH_SIZES = (1, 8, 32, 128, 512)
PRODUCTS = ("Conv", "Gemm", "MatMul")


def profile(
    path: StrPath,
    device: str = "auto",
    threads: int | None = None,
    batch_sizes: Sequence[int] = BATCH_SIZES,
    seconds: float = 0.3,
) -> dict[str, Any]:
    """Counts, latency for one spectrum, and spectra a second at each batch size, each timed for about `seconds`."""
    classifier = Classifier(path, device, threads)
    rows = np.random.default_rng(0).random((max(batch_sizes, default=1), len(classifier.axis)), np.float32)
    inputs = {size: {"spectra": rows[:size], **classifier.run.fixed_inputs} for size in (1, *batch_sizes)}
    times = {
        size: _times(partial(classifier.session.run, None, feed), seconds, least=100 if size == 1 else 2)
        for size, feed in inputs.items()
    }
    return {
        "model": str(path),
        "architecture": classifier.card.architecture,
        "device": classifier.device,
        "bytes": Path(path).stat().st_size,
        "parameters": classifier.card.parameters,
        "macs": classifier.card.macs,
        "executed_macs": executed_macs(path, inputs[1]),
        "latency_median_ms": 1e3 * float(np.median(times[1])),
        "latency_p99_ms": 1e3 * float(np.quantile(times[1], 0.99)),
        "throughput": {size: size / float(np.median(times[size])) for size in batch_sizes},
    }


def executed_macs(path: StrPath, one_spectrum: dict[str, NDArray[Any]]) -> int:
    """Multiply-adds of the graph's convolutions and matrix products, from the shapes that they really have in a run."""
    model = onnx.load(Path(path), load_external_data=False)
    products, varying = [], set(one_spectrum)
    for node in model.graph.node:
        if not varying.isdisjoint(node.input):  # A runtime computes the others once, as it loads the file.
            varying.update(node.output)
            products += [node] * (node.op_type in PRODUCTS)
    shapes = {tensor.name: tuple(tensor.dims) for tensor in model.graph.initializer}
    wanted = sorted({name for node in products for name in (node.input[1], node.output[0])} - shapes.keys())
    if not wanted:
        return 0
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in wanted)
    values = open_session(model.SerializeToString(), optimise=False).run(wanted, one_spectrum)
    shapes |= {name: value.shape for name, value in zip(wanted, values, strict=True)}

    def terms_per_output(node: onnx.NodeProto) -> int:
        right = shapes[node.input[1]]
        if node.op_type == "Conv" or any(option.name == "transB" and option.i for option in node.attribute):
            return prod(right[1:])
        return int(right[-2:][0])

    return sum(prod(shapes[node.output[0]]) * terms_per_output(node) for node in products)


def _times(call: Callable[[], object], seconds: float, least: int) -> list[float]:
    call()  # The first run of a shape allocates its memory.
    times: list[float] = []
    deadline = perf_counter() + seconds
    while (start := perf_counter()) < deadline or len(times) < least:
        call()
        times.append(perf_counter() - start)
    return times
