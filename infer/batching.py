"""Running any number of rows through a session, in the batches that its device likes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ramankit.errors import RamanError
from ramankit.infer.runtime import Session, device_of

OUTPUTS = ["probabilities", "class_index", "novelty"]  # Every model file has these, first.
CPU_BATCH = 128
CUDA_BATCHES = (1, 16, 256, 2048)  # Each new shape costs CUDA a planning pass, so there are few.

Arrays = list[NDArray[Any]]


class Runner:
    def __init__(self, session: Session, fixed_inputs: Mapping[str, NDArray[Any]]) -> None:
        self.session, self.fixed_inputs = session, fixed_inputs
        self.names = [*OUTPUTS, *(node.name for node in session.get_outputs() if node.name not in OUTPUTS)]
        self.largest = CPU_BATCH

    def __call__(self, rows: NDArray[np.float32]) -> Arrays:
        """The model's outputs, in the order of `names`."""
        batches: list[Arrays] = []
        start = 0
        while start < len(rows) or not batches:
            size = self.largest
            try:
                batches.append(self.run_batch(np.ascontiguousarray(rows[start : start + size], np.float32)))
            except Exception as error:  # ONNX Runtime's errors share no narrower base class.
                if size == 1 or not any(sign in str(error).lower() for sign in ("memory", "alloc")):
                    raise RamanError(f"the model failed to run: {error}") from error
                self.largest = max(smaller for smaller in CUDA_BATCHES if smaller < size)
            else:
                start += size
        return batches[0] if len(batches) == 1 else [np.concatenate(parts) for parts in zip(*batches, strict=True)]

    def run_batch(self, rows: NDArray[np.float32]) -> Arrays:
        outputs: Arrays = self.session.run(self.names, {"spectra": rows, **self.fixed_inputs})
        return outputs


class BoundRunner(Runner):
    """Pads to a few fixed shapes, and leaves the outputs on the device until all are ready."""

    def __init__(self, session: Session, fixed_inputs: Mapping[str, NDArray[Any]]) -> None:
        super().__init__(session, fixed_inputs)
        self.largest = CUDA_BATCHES[-1]
        self.device = device_of(session)

    def run_batch(self, rows: NDArray[np.float32]) -> Arrays:
        spare = min(size for size in CUDA_BATCHES if size >= len(rows)) - len(rows)
        inputs = {"spectra": np.pad(rows, ((0, spare), (0, 0))) if spare else rows, **self.fixed_inputs}
        binding = self.session.io_binding()  # One for each call, so that threads share nothing.
        for name, array in inputs.items():
            binding.bind_cpu_input(name, array)
        for name in self.names:
            binding.bind_output(name, self.device)
        self.session.run_with_iobinding(binding)
        return [output[: len(rows)] for output in binding.copy_outputs_to_cpu()]


def runner_for(session: Session, fixed_inputs: Mapping[str, NDArray[Any]]) -> Runner:
    return (BoundRunner if device_of(session) == "cuda" else Runner)(session, fixed_inputs)
