"""Tracing a module into a tidy graph of opset 17, IR 8."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import Tensor, nn

from ramankit import __version__
from ramankit.errors import RamanError
from ramankit.infer.card import ModelCard

OPSET = 17
IR_VERSION = 8


def trace(identifier: nn.Module, inputs: Sequence[Tensor], outputs: Sequence[str]) -> onnx.ModelProto:
    """`inputs` are example spectra, and an axis if the file is to take one."""
    names = ["spectra", "axis"][: len(inputs)]
    free = {name: {0: "batch"} for name in ("spectra", *outputs)}
    if "axis" in names:
        free |= {"spectra": {0: "batch", 1: "pixels"}, "axis": {0: "pixels"}}
    buffer = io.BytesIO()
    try:
        # The newer exporter cannot write opset 17, which instrument software with an older runtime needs.
        # pyproject.toml caps PyTorch at the last version that is known to have this one.
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                identifier.eval(),
                tuple(inputs),
                buffer,  # type: ignore[arg-type]
                dynamo=False,
                opset_version=OPSET,
                input_names=names,
                output_names=list(outputs),
                dynamic_axes=free,
            )
    except Exception as error:  # A researcher's network can fail here in any way.
        raise RamanError(f"the network cannot be written as ONNX opset {OPSET}: {error}".splitlines()[0]) from error
    return onnx.load_from_string(buffer.getvalue())


def stamp(model: onnx.ModelProto, card: ModelCard) -> bytes:
    """The finished file: the card in its metadata, and nothing from the machine that made it."""
    model.ir_version = IR_VERSION
    model.producer_name, model.producer_version = "ramankit", __version__
    model.doc_string = model.graph.doc_string = ""
    for node in model.graph.node:
        node.doc_string = ""
    for output in model.graph.output:
        shape = output.type.tensor_type.shape
        if len(shape.dim) == 2:
            shape.dim[1].dim_value = len(card.classes)
    used = {node.domain for node in model.graph.node}
    imports = [opset for opset in model.opset_import if opset.domain in used]
    del model.opset_import[:]
    model.opset_import.extend(imports)
    onnx.helper.set_model_props(model, card.to_metadata())
    return bytes(model.SerializeToString())
