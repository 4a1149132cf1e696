"""Fold, trace, verify, and only then write."""

import os
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from ramankit.errors import RamanError, UsageError
from ramankit.export.checkpoint import Checkpoint
from ramankit.export.graph import stamp, trace
from ramankit.export.quantising import Feed, check_agreement, quantise
from ramankit.files import StrPath, atomic_set
from ramankit.infer.model_files import ModelFiles, class_map_text
from ramankit.infer.runtime import open_session
from ramankit.models.resampling import FixedAxis, InputAxis
from ramankit.rules import CAUSES, INVALID, STATUSES
from ramankit.spectra import interpolation
from ramankit.spectra.simulation import with_fluorescence, with_noise

TOLERANCE = 1e-4
PROBES = 16
DISTURBED = 1024  # Half set the int8 ranges, and half check the result.


def export(
    checkpoint: Checkpoint,
    path: StrPath,
    axis: ArrayLike | Literal["input"] | None = None,
    threshold: float | None = None,
    int8: bool = False,
) -> None:
    """Write the model file, and its class map beside it.

    `axis` is an instrument's axis, in the order of its pixels, or "input" for a file that takes one with each call.
    """
    files = ModelFiles(path)
    files.check_writable(paths := [files.class_map, files.model])
    contents = model_bytes(checkpoint, axis, threshold, int8)
    with atomic_set(paths) as (class_map, model):
        class_map.write_bytes(class_map_text(checkpoint.card).encode(errors="backslashreplace"))
        model.write_bytes(contents)


def model_bytes(
    checkpoint: Checkpoint,
    axis: ArrayLike | Literal["input"] | None = None,
    threshold: float | None = None,
    int8: bool = False,
) -> bytes:
    """The contents of the model file."""
    if threshold is not None:
        checkpoint = checkpoint.with_threshold(threshold)
    card = replace(checkpoint.card, statuses=list(STATUSES), causes=list(CAUSES))
    own_axis = np.array(card.axis)
    resampler: nn.Module | None = None
    pixels, extra_inputs = own_axis, []
    if isinstance(axis, str | os.PathLike):
        if axis != "input":
            raise UsageError(f'axis takes Raman shifts or "input"; for a file\'s, give stored_axis({str(axis)!r})')
        resampler = InputAxis(torch.from_numpy(own_axis), card.resampling, card.min_coverage)
        extra_inputs = [torch.tensor(own_axis, dtype=torch.float32)]
    elif axis is not None:
        pixels = np.asarray(axis, np.float64)
        indices, weights = interpolation(pixels, own_axis, card.resampling, card.min_coverage)
        resampler = FixedAxis(torch.from_numpy(indices), torch.from_numpy(weights))
        card = replace(card, axis=pixels.tolist(), model_axis=card.axis)

    rows = _as_pixels(checkpoint.exemplars[:: max(1, len(checkpoint.exemplars) // PROBES)].numpy(), own_axis, pixels)
    probes = [torch.from_numpy(_with_invalid_rows(rows)), *extra_inputs]
    with torch.no_grad():
        expected = checkpoint.identifier(resampler)(*probes)
        tuned = checkpoint.identifier(resampler, folded=True)
    # Tracing with another batch size than the check uses shows up a network that has fixed it.
    model = trace(tuned, [probes[0][:2], *extra_inputs], list(expected))
    contents = stamp(model, card)
    _verify(contents, probes, expected)
    if int8:
        fixed = {"axis": extra_inputs[0].numpy()} if extra_inputs else {}
        calibration, trial = (
            [{"spectra": batch, **fixed} for batch in np.split(rows, 16)]
            for rows in np.split(_as_pixels(_disturbed(checkpoint.exemplars.numpy()), own_axis, pixels), 2)
        )
        exact, contents = _run(contents, trial), stamp(quantise(model, calibration), replace(card, weights="int8"))
        check_agreement(exact, _run(contents, trial))
    return contents


def _as_pixels(spectra: NDArray[Any], own_axis: NDArray[Any], pixels: NDArray[Any]) -> NDArray[np.float32]:
    """Raw counts, as an instrument would send them."""
    return np.array([np.interp(pixels, own_axis, row) * 5000 + 600 for row in spectra], np.float32)


def _with_invalid_rows(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    rows = np.concatenate([rows, rows[[0, 0]]])
    rows[-2], rows[-1, rows.shape[1] // 2] = 600, np.nan
    return rows


def _disturbed(exemplars: NDArray[np.float32]) -> NDArray[np.float64]:
    """Exemplars are averages. Real spectra are noisier and lie on other baselines, and reach wider ranges."""
    random = np.random.default_rng(0)
    rows = exemplars[np.resize(random.permutation(len(exemplars)), DISTURBED)]
    noise, height = random.random((2, DISTURBED, 1)) ** 3
    return with_noise(with_fluorescence(np.linspace(0, 1, rows.shape[1]), rows, 3 * height), 0.05 * noise)


def _run(contents: bytes, feeds: list[Feed]) -> list[NDArray[Any]]:
    session = open_session(contents, threads=torch.get_num_threads())
    try:
        return [np.concatenate(output) for output in zip(*(session.run(None, feed) for feed in feeds), strict=True)]
    except Exception as error:  # ONNX Runtime's errors share no narrower base class.
        raise RamanError(f"the exported graph does not run, so nothing was written: {error}") from error


def _verify(contents: bytes, probes: list[Tensor], expected: dict[str, Tensor]) -> None:
    feed = {name: probe.numpy() for name, probe in zip(("spectra", "axis"), probes, strict=False)}
    probabilities, class_index, novelty, *_ = _run(contents, [feed])
    gap = np.abs(probabilities - expected["probabilities"].numpy()).max()
    # A close call's novelty is raised to the threshold, so a verdict that hangs on rounding moves it.
    alike = class_index == expected["class_index"].numpy()
    novelty_gap = np.abs(novelty - expected["novelty"].numpy())[alike].max(initial=0)
    if not (
        gap <= TOLERANCE
        and novelty_gap <= 10 * TOLERANCE
        and alike.mean() > 0.7
        and (class_index[-2:] == INVALID).all()
    ):
        raise RamanError(
            f"the exported graph differs from PyTorch by {gap:.2g} in probability and {novelty_gap:.2g} in novelty, "
            "so nothing was written"
        )
