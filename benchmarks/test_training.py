"""An epoch of the paper's recipe, beside a textbook epoch on the plain networks; both in float32."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from timing import AVX2, TURNS

from ramankit.models.networks.registry import PUBLISHED

SIZES = {
    "ramannet": (4800, 4),
    "transformer": (150, 4),
    "sanet": (480, 4),
}  # Spectra and epochs, for a few seconds each


@pytest.mark.parametrize("side", ["textbook", "ramankit"])
@pytest.mark.parametrize("turn", range(TURNS))
@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize(("device", "batch"), [("cpu", 128), ("cuda", 32)])
def test_epoch(benchmark, device, batch, name, turn, side):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    size = (4800, 4) if device == "cuda" else SIZES.get(name, (960, 4))
    command = [sys.executable, Path(__file__).with_name("epoch.py"), side, name, device, *map(str, (batch, *size))]
    environment = {key: value for key, value in AVX2.items() if key != "THP_MEM_ALLOC_ENABLE"}
    seconds = float(benchmark.pedantic(subprocess.check_output, [command], {"env": environment}))
    benchmark.extra_info |= {"seconds": seconds, "spectra": size[0]}
    assert seconds > 0
