"""Where training runs, and in what arithmetic."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

from ramankit.errors import RamanError
from ramankit.hardware import has_nvidia_gpu

log = logging.getLogger(__name__)


@cache
def choose_device(wanted: str) -> torch.device:
    if wanted == "cpu" or (wanted == "auto" and not has_nvidia_gpu() and not torch.cuda.is_available()):
        return torch.device("cpu")
    try:
        torch.ones(2, device="cuda").sum().item()  # A GPU can be listed and still have no kernels in this build.
        return torch.device("cuda")
    except (RuntimeError, AssertionError) as error:
        advice = "no NVIDIA GPU or driver was found"
        if has_nvidia_gpu():
            cause = str(error).splitlines()[0]
            advice = f"{cause}; install a CUDA build of PyTorch that suits your driver (pytorch.org/get-started)"
        if wanted == "cuda":
            raise RamanError(f"cannot train on CUDA: {advice}") from error
        log.warning("there is a GPU, but PyTorch cannot use it, so the CPU runs: %s", advice)
        return torch.device("cpu")


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # A PyTorch that cannot tell gets float32.
    if not (hasattr(torch.cpu, "get_capabilities") and torch.cpu.get_capabilities().get("avx512_bf16")):
        return False
    # So does one whose oneDNN is absent or held to older instructions, where bfloat16 is many times slower.
    return bool(torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported())


@contextmanager
def reproducible(seed: int, device: torch.device) -> Iterator[None]:
    """Seed PyTorch and pin its algorithms, leaving the caller's random state as it was."""
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True, allow_tf32=False),
    ):
        torch.manual_seed(seed)
        yield
