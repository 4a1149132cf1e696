"""A model's references as its metadata holds them, for overlays. The graph does not use this copy."""

import base64
import zlib
from typing import Any

import numpy as np

from ramankit.errors import RamanError
from ramankit.infer.card import ModelCard
from ramankit.spectra import Spectra

LEVELS = 255


def pack_references(references: Spectra, classes: list[str]) -> dict[str, Any]:
    """Baseline-corrected spectra, each as bytes: the square root of its height, so that weak bands keep their shape."""
    rows, number = np.nan_to_num(references.intensities).clip(0), {name: i for i, name in enumerate(classes)}
    levels = (LEVELS * np.sqrt(rows / rows.max(1, keepdims=True).clip(1e-30))).round().astype(np.uint8)
    return {
        "axis": references.axis.round(2).tolist(),
        "classes": [number[label] for label in references.labels or ()],
        "values": base64.b64encode(zlib.compress(levels.tobytes())).decode(),
    }


def unpack_references(card: ModelCard) -> Spectra | None:
    """Labelled spectra whose tallest band is 1, or None if the file holds none."""
    if not (packed := card.references):
        return None
    try:
        shape = len(packed["classes"]), len(packed["axis"])
        levels = zlib.decompressobj().decompress(base64.b64decode(packed["values"]), shape[0] * shape[1])
        rows = np.square(np.frombuffer(levels, np.uint8).reshape(shape) / np.float32(LEVELS))
        return Spectra(packed["axis"], rows, [card.classes[number] for number in packed["classes"]])
    except (ValueError, LookupError, TypeError, zlib.error) as error:
        raise RamanError(f"the model file's references are damaged: {error}") from error
