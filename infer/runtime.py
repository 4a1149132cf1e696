"""Opening a model on ONNX Runtime. Nothing else imports `onnxruntime`, so telemetry is always off first."""

import json
import logging
import os
import sys
from contextlib import redirect_stdout
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from ramankit.errors import RamanError, UsageError
from ramankit.files import StrPath
from ramankit.hardware import has_nvidia_gpu

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

log = logging.getLogger(__name__)

Session = Any
CUDA = "CUDAExecutionProvider"
CUDA_OPTIONS = {
    "cudnn_conv_algo_search": "HEURISTIC",  # The default searches exhaustively for each new batch shape.
    "use_tf32": "0",  # So that CUDA gives the answers that export verified.
}
FATAL_ONLY = 4


def open_session(
    model: StrPath | bytes, device: str = "cpu", threads: int | None = None, optimise: bool = True
) -> Session:
    """A session on the device that really works; `device_of` tells which."""
    if device not in ("auto", "cpu", "cuda"):
        raise UsageError(f"unknown device {device!r}: choose auto, cpu or cuda")
    _check_single_runtime()
    if not isinstance(model, bytes) and not Path(model).is_file():
        raise RamanError(f"{model}: {'is a folder, not a' if Path(model).is_dir() else 'no such'} model file")
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(FATAL_ONLY)  # Its failures reach the user through our own messages.
    options = onnxruntime.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    options.intra_op_num_threads = threads or 0
    # Idle threads would spin for some 40 ms after each run, on the cores that should read the next spectra.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "1000")
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL

    try:
        on_cpu = _session(model, options, "CPUExecutionProvider")
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise RamanError(_why_unloadable(model, error)) from error
    # CUDA has no quantised convolution, so an int8 file is faster where it is.
    quantised = on_cpu.get_modelmeta().custom_metadata_map.get("weights") == '"int8"'
    if device == "cuda" or (device == "auto" and not quantised and has_nvidia_gpu()):
        if session := _on_cuda(model, options):
            return session
        advice = "no NVIDIA GPU or driver was found"
        if has_nvidia_gpu():
            advice = _cuda_advice()
        if device == "cuda":
            raise RamanError(f"cannot run on CUDA: {advice}")
        log.warning("there is a GPU, but ONNX Runtime cannot use it, so the CPU runs; %s", advice)
    return on_cpu


def device_of(session: Session) -> str:
    return "cuda" if CUDA in session.get_providers() else "cpu"


def quantization() -> Any:
    return import_module("onnxruntime.quantization")


def version() -> str:
    return str(onnxruntime.__version__)


def _session(model: StrPath | bytes, options: Any, provider: object) -> Session:
    source = model if isinstance(model, bytes) else os.fspath(model)
    session = onnxruntime.InferenceSession(source, options, providers=[provider], enable_fallback=False)
    session.disable_fallback()
    return session


def _on_cuda(model: StrPath | bytes, options: Any) -> Session | None:
    if CUDA not in onnxruntime.get_available_providers():
        return None
    try:
        with redirect_stdout(StringIO()):  # Failures are printed there, among the results.
            onnxruntime.preload_dlls()
            session = _session(model, options, (CUDA, CUDA_OPTIONS))
            session.run(None, _trial_inputs(session))  # cuDNN is loaded, or found missing, at the first convolution.
    except Exception as error:
        log.debug("CUDA failed: %s", error)
        return None
    return session if device_of(session) == "cuda" else None


def _cuda_advice() -> str:
    """The cuda extra brings CUDA 13's cuDNN, whose files would overwrite those that a CUDA 12 PyTorch trains with."""
    if any(Path(onnxruntime.__file__).parents[1].glob("nvidia_cudnn_cu12-*.dist-info")):
        return (
            "this environment has CUDA 12's cuDNN, which the cuda extra would overwrite; "
            'to classify on the GPU, run pip install ".[cuda]" in an environment of its own'
        )
    return 'update the NVIDIA driver, and in the ramankit folder run: pip install ".[cuda]"'


def _trial_inputs(session: Session) -> dict[str, Any]:
    axis = np.array(json.loads(session.get_modelmeta().custom_metadata_map["axis"]), np.float32)
    inputs = {"spectra": np.sin(axis)[None], "axis": axis}
    return {node.name: inputs[node.name] for node in session.get_inputs()}


def _check_single_runtime() -> None:
    packages = Path(onnxruntime.__file__).parents[1]
    if all(any(packages.glob(f"{name}-*.dist-info")) for name in ("onnxruntime", "onnxruntime_gpu")):
        pip = f'"{sys.executable}" -m pip'
        raise RamanError(
            "onnxruntime and onnxruntime-gpu are both installed, and overwrite each other's files. "
            f"Run: {pip} uninstall -y onnxruntime onnxruntime-gpu, then: {pip} install onnxruntime-gpu"
        )


def _why_unloadable(model: StrPath | bytes, error: Exception) -> str:
    if isinstance(model, bytes):
        return f"ONNX Runtime cannot load the model: {error}"
    with Path(model).open("rb") as file:
        start = file.read(2)
    if start == b"PK":
        return f"{model}: is not an ONNX file; if it is a checkpoint, make one with raman-export"
    if not start or "protobuf" in str(error).lower():
        return f"{model}: is truncated, or is not an ONNX file"
    return f"{model}: ONNX Runtime {version()} cannot load it: {error}"
