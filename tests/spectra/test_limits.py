"""Input past a limit is refused, in a process that has 1 GB of address space."""

import gzip
import os
import subprocess
import sys

import h5py
import numpy as np
import pytest
import xlsxwriter
from scipy.io import savemat
from spectra_samples import AXIS, Y, columns, lines, save

from ramankit.spectra import stream

PROGRAM = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from ramankit.spectra import stream
for path in sys.argv[1:]:
    for part in stream(path):
        pass
    print(getattr(part, "reason", "read"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_limits(tmp_path):
    points = np.arange(250_001) / 100
    save(tmp_path / "points.txt", columns(points, points[::-1] % 7))
    save(tmp_path / "points.csv", lines([points, points % 7]))
    save(tmp_path / "line.txt", "1," * 9_000_000)
    (tmp_path / "line.gz").write_bytes(gzip.compress(b"1" * 2**24) * 600)
    (tmp_path / "rows.gz").write_bytes(gzip.compress(b"1,1\n" * 2**22) * 600)
    (tmp_path / "blank.gz").write_bytes(gzip.compress(lines([AXIS, Y]).encode()) + gzip.compress(b"\n" * 2**24) * 600)
    np.savez_compressed(tmp_path / "zeros.npz", shift=AXIS, data=np.zeros((20_000, len(AXIS))))
    savemat(tmp_path / "zeros.mat", {"shift": AXIS, "data": np.zeros((20_000, len(AXIS)))}, do_compression=True)
    with h5py.File(tmp_path / "zeros.h5", "w") as file:
        file["shift"] = AXIS
        file.create_dataset("data", (10**10, len(AXIS)), "f4", chunks=True)
    with xlsxwriter.Workbook(tmp_path / "corners.xlsx", {"constant_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write(0, 0, 1)
        sheet.write(20_000, 16_000, 1)

    paths = sorted(tmp_path.iterdir())
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run([sys.executable, "-c", PROGRAM, *paths], capture_output=True, text=True, env=environment)
    assert result.returncode == 0, result.stderr
    reasons = dict(zip((path.name for path in paths), result.stdout.splitlines(), strict=True))
    assert {name: reason for name, reason in reasons.items() if "limit" not in reason} == {}


def test_large_files_come_in_blocks(tmp_path):
    count = 20_000
    save(tmp_path / "a.csv", lines([AXIS]) + lines([Y]) * count)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"shift": AXIS, "data": np.tile(Y.astype("f4"), (count, 1))})
    for path in tmp_path.iterdir():
        sizes = [len(part) for part in stream(path)]
        assert sum(sizes) == count
        assert max(sizes) < 0.75 * count
