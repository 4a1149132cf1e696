"""Fold, trace, verify, and only then write."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from ramankit.errors import RamanError, UsageError
from ramankit.export.checkpoint import Checkpoint
from ramankit.export.graph import stamp, trace
from ramankit.files import StrPath, atomic, write_text
from ramankit.infer.runtime import open_session
from ramankit.models.identifier import Identifier
from ramankit.models.resampling import FixedAxis, InputAxis
from ramankit.spectra import MIN_COVERAGE, interpolation

TOLERANCE = 1e-4
PROBES = 16


def class_map_path(model: StrPath) -> Path:
    return Path(model).with_suffix(".classes.json")


def export(
    checkpoint: Checkpoint,
    path: StrPath,
    axis: ArrayLike | Literal["input"] | None = None,
    threshold: float | None = None,
) -> None:
    """Write the model file, and its class map beside it.

    `axis` is an instrument's axis, in the order of its pixels, or "input" for a file that takes one with each call.
    """
    card = checkpoint.card
    if threshold is not None:
        if not 0 < threshold < 1:
            raise UsageError(f"the novelty threshold must lie between 0 and 1, not {threshold}")
        card = replace(card, novelty_threshold=threshold)
    own_axis = np.array(card.axis)
    resampler: nn.Module | None = None
    pixels, extra_inputs = own_axis, []
    if isinstance(axis, str):
        resampler = InputAxis(torch.from_numpy(own_axis), MIN_COVERAGE)
        extra_inputs = [torch.tensor(own_axis, dtype=torch.float32)]
    elif axis is not None:
        pixels = np.asarray(axis, np.float64)
        indices, weights = interpolation(pixels, own_axis)
        resampler = FixedAxis(torch.from_numpy(indices), torch.from_numpy(weights[1]))
        card = replace(card, axis=pixels.tolist())

    scorer = checkpoint.scorer.eval()
    probes = [_probes(checkpoint.exemplars, own_axis, pixels), *extra_inputs]
    with torch.no_grad():
        expected = Identifier(scorer, card.novelty_threshold, resampler)(*probes)
        tuned = Identifier(scorer.folded(), card.novelty_threshold, resampler)
    # Tracing with another batch size than the check uses shows up a network that has fixed it.
    contents = stamp(trace(tuned, [probes[0][:2], *extra_inputs]), card)
    _verify(contents, probes, expected)

    with atomic(path) as draft:
        draft.write_bytes(contents)
        write_text(class_map_path(path), json.dumps(dict(enumerate(card.classes)), ensure_ascii=False, indent=1) + "\n")


def _probes(exemplars: Tensor, own_axis: NDArray[Any], pixels: NDArray[Any]) -> Tensor:
    """Raw rows as an instrument would send them, then a flat one and one with a gap."""
    chosen = exemplars[:: max(1, len(exemplars) // PROBES)].numpy()
    rows = np.stack([np.interp(pixels, own_axis, row) for row in (*chosen, chosen[0], chosen[0])]) * 5000 + 600
    rows[-2], rows[-1, len(pixels) // 2] = 600, np.nan
    return torch.from_numpy(rows).float()


def _verify(contents: bytes, probes: list[Tensor], expected: tuple[Tensor, Tensor, Tensor]) -> None:
    session = open_session(contents)
    feed = {node.name: probe.numpy() for node, probe in zip(session.get_inputs(), probes, strict=True)}
    try:
        probabilities, class_index, novelty = session.run(None, feed)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise RamanError(f"the exported graph does not run, so nothing was written: {error}") from error
    gap = np.abs(probabilities - expected[0].numpy()).max()
    novelty_gap = np.abs(novelty - expected[2].numpy()).max()
    if not (gap <= TOLERANCE and novelty_gap <= 10 * TOLERANCE and (class_index[-2:] == -2).all()):
        raise RamanError(
            f"the exported graph differs from PyTorch by {gap:.2g} in probability and {novelty_gap:.2g} in novelty, "
            "so nothing was written"
        )
