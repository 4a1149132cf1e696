"""What the machine has, found without loading PyTorch or CUDA."""

import os
import shutil
from pathlib import Path


def has_nvidia_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    return shutil.which("nvidia-smi") is not None or Path("/dev/nvidiactl").exists()
