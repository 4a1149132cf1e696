"""Static int8 for the networks inside a model. Every range is fixed here, so no answer depends on its batch."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from ramankit.errors import RamanError
from ramankit.infer.profiling import PRODUCTS
from ramankit.infer.runtime import quantization

log = logging.getLogger(__name__)

Feed = dict[str, NDArray[Any]]
AFTER_CONV = ("MaxPool", "Relu", "LeakyRelu")
FEWEST_WEIGHTS = 2000  # A smaller product gains less than its conversions cost.
CONFIDENT = 0.9


def quantise(model: onnx.ModelProto, feeds: list[Feed]) -> onnx.ModelProto:
    """Put quantise and dequantise pairs around the networks' products, with the ranges that `feeds` reach."""
    nodes = _heavy_nodes(model.graph)
    if not nodes:
        raise RamanError("this model has no layer that int8 would speed up; export it without --int8")
    _disguise_relus(model.graph, nodes)
    tools = quantization()

    class Reader:
        batches = iter(feeds)

        def get_next(self) -> Feed | None:
            return next(self.batches, None)

    logging.disable(logging.WARNING)  # The quantiser advises on the root logger, about steps that export has taken.
    handlers = logging.root.handlers[:]
    try:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "int8.onnx"
            tools.quantize_static(
                model,
                path,
                Reader(),
                op_types_to_quantize=[*PRODUCTS, *AFTER_CONV],
                nodes_to_quantize=nodes,
                per_channel=True,
                reduce_range=True,  # Full-range weights overflow on processors without VNNI.
                activation_type=tools.QuantType.QUInt8,
                weight_type=tools.QuantType.QInt8,
                extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm", "MatMul"]},
            )
            return onnx.load(path)
    finally:
        logging.disable(logging.NOTSET)
        logging.root.handlers[:] = handlers


def check_agreement(exact: list[NDArray[Any]], quantised: list[NDArray[Any]]) -> None:
    """Compare the two files' outputs for the same spectra, and refuse if a confident answer has changed."""
    same = exact[0].argmax(1) == quantised[0].argmax(1)
    confident = np.any([(output[0].max(1) >= CONFIDENT) & (output[1] >= 0) for output in (exact, quantised)], axis=0)
    if changed := int((confident & ~same).sum()):
        raise RamanError(f"int8 changes {changed} of {confident.sum()} confident answers, so nothing was written")
    log.info(
        "int8 agrees with float32 on %.1f%% of %d best matches, %.1f%% of verdicts, and all %d confident answers",
        *(100 * same.mean(), len(same), 100 * np.mean(exact[1] == quantised[1]), confident.sum()),
    )


def _heavy_nodes(graph: onnx.GraphProto) -> list[str]:
    """The networks' large products, and what follows a convolution. A first layer reads the spectrum, so stays."""
    weights = {tensor.name: np.prod(tensor.dims) for tensor in graph.initializer}
    features: set[str] = set()  # Values downstream of a network's first layer
    convolved: set[str] = set()
    chosen = []
    for node in graph.node:
        product = node.op_type in PRODUCTS and "/network" in node.name
        heavy = product and node.input[0] in features and weights.get(node.input[1], 0) >= FEWEST_WEIGHTS
        if heavy or (node.op_type in AFTER_CONV and node.input[0] in convolved):
            chosen.append(node.name)
            if node.op_type not in ("Gemm", "MatMul"):
                convolved.update(node.output)
        if product or not features.isdisjoint(node.input):
            features.update(node.output)
    return chosen


def _disguise_relus(graph: onnx.GraphProto, quantised: list[str]) -> None:
    """Before a Relu, ONNX Runtime would run a dense layer in float32, and convert its weights anew on every call."""
    dense = {node.output[0] for node in graph.node if node.op_type == "Gemm" and node.name in quantised}
    for node in graph.node:
        if node.op_type == "Relu" and node.input[0] in dense:
            node.op_type = "LeakyRelu"
            node.attribute.append(onnx.helper.make_attribute("alpha", 0.0))
