"""The conditions that the timings share."""

import os
from functools import lru_cache

import pytest

from ramankit.infer.runtime import open_session

THREADS = 2
TURNS = 3  # The sides take short turns, so that a machine whose speed drifts treats them alike.
# For training: an ordinary processor, without AVX-512 or bfloat16.
AVX2 = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


@lru_cache(12)
def runner(path, runtime):
    if runtime == "openvino":
        core = pytest.importorskip("openvino").Core()
        request = core.compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": THREADS}).create_infer_request()
        return lambda rows: request.infer([rows], share_inputs=True, share_outputs=True)
    session = open_session(path, "cuda" if runtime == "cuda" else "cpu", THREADS)
    return lambda rows: session.run(None, {"spectra": rows})
