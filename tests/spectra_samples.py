"""Simulated spectra, and ways to save them, for the readers' tests."""

import struct

import numpy as np

from ramankit.spectra import Unreadable, resample, stream

AXIS = np.round(200.25 + np.cumsum(np.linspace(6, 4, 300)), 2)
_PEAKS = 4000 * np.exp(-(((AXIS - np.array([[520], [1001], [1332]])) / 15) ** 2))
ROWS = np.round(_PEAKS + np.random.default_rng(0).uniform(800, 1100, _PEAKS.shape), 2)
Y = ROWS[0]
NM = 1e7 / (1e7 / 532 - AXIS)
PIXELS = np.arange(len(AXIS))


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def columns(*values, separator=","):
    return lines(zip(*values, strict=True), separator)


def save(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def assert_holds(spectra, rows=Y, axis=AXIS):
    np.testing.assert_allclose(spectra.axis, axis, atol=0.02)
    np.testing.assert_allclose(spectra.intensities, np.atleast_2d(rows), rtol=1e-6)


def survives_damage(path, folder, trials=30):
    """Cut a file short or overwrite some of its bytes: the stream must end, with spectra or with a reason."""
    data, random = path.read_bytes(), np.random.default_rng(0)
    copy = folder / f"damaged{''.join(path.suffixes)}"
    refused = 0
    for trial in range(trials):
        damaged = np.frombuffer(data, np.uint8).copy()
        if trial % 3 == 0:
            damaged = damaged[: int(len(data) * (trial / trials) ** 3)]
        else:
            places = random.integers(0, min(len(data), 700) if trial % 3 == 1 else len(data), 8)
            damaged[places] = random.choice([0, 255, *random.integers(0, 256, 2)], 8)
        copy.write_bytes(damaged.tobytes())
        parts = list(stream(copy))
        assert parts
        for part in parts:
            if isinstance(part, Unreadable):
                assert part.reason
                refused += 1
            else:
                resample(part, AXIS)
    assert refused


def save_wdf(path, axis, rows, positions):
    """The blocks of a Renishaw map that the reader needs. `rows` may come a few at a time."""
    count = len(positions)
    stage = b"".join(
        struct.pack("<II16x", 2**31 + 3 + n, 5) + values.tobytes()
        for n, values in enumerate(np.array(positions, "<f8").T)
    )
    with path.open("wb") as file:
        file.write(struct.pack("<4s4xQ44xIQQ12xI60xf352x", b"WDF1", 512, len(axis), count, count, 2, 1e7 / 785))
        file.write(struct.pack("<4s4xQ", b"DATA", 16 + 4 * len(axis) * count))
        file.writelines(np.asarray(row, "<f4").tobytes() for row in rows)
        file.write(struct.pack("<4s4xQII", b"XLST", 24 + 4 * len(axis), 19, 1) + np.asarray(axis, "<f4").tobytes())
        file.write(struct.pack("<4s4xQI", b"ORGN", 20 + len(stage), 2) + stage)
    return path
