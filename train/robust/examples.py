"""The examples that networks train on: augmented spectra and synthetic outliers, some with part of the range hidden."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import torch
from torch import Tensor

from ramankit.models.preprocessing.span import measured_indices
from ramankit.train.loop import Batch
from ramankit.train.robust.augmentation import Augmenter, cut
from ramankit.train.robust.outliers import synthetic_outliers

BLOCK = 256  # Augmenting is many small operations, which go faster on more rows.
KEPT_BLOCKS = 200
OUTLIER_SHARE = 0.25
NARROW_SHARE = 0.3
FAINTEST = 0.04  # Of the tallest band. A part with none taller shows nothing of the material.


class ExampleBlock(NamedTuple):
    inputs: Tensor
    targets: Tensor  # Class numbers start from 1 here; 0 is "none of these".
    sources: Tensor  # The row that each was made from


class Examples:
    """Makes examples from `rows` of the spectra, which may repeat. Rare classes are drawn more often than their share.

    Making one costs as much as learning from it, so they are kept, and shared by all the networks.
    """

    def __init__(
        self,
        spectra: Tensor,
        targets: Tensor,
        rows: Tensor,
        augmenter: Augmenter,
        strength: float,
        prepare: Callable[[Tensor], Tensor],
    ) -> None:
        self.spectra, self.targets, self.rows = (x.to(augmenter.device) for x in (spectra, targets, rows))
        self.augmenter, self.strength, self.prepare = augmenter, strength, prepare
        self.cumulative = (targets[rows].bincount()[targets[rows]].double() ** -0.5).cumsum(0).to(augmenter.device)
        self.first, self.last = measured_indices(self.spectra)
        self.kept: list[ExampleBlock] = []

    def batches(self, allowed: Tensor, size: int) -> Iterator[Batch]:
        """Without end, and made only from the spectra that `allowed` marks."""
        allowed, order = allowed.to(self.augmenter.device), torch.randperm(len(self.kept)).tolist()
        waiting: list[Tensor] = []
        for number in count():
            block = self.kept[order[number]] if number < len(order) else self._block()
            rows = torch.randperm(BLOCK, device=allowed.device)
            rows = rows[allowed[block.sources[rows]]]
            new = [block.inputs[rows].float(), block.targets[rows]]
            waiting = [torch.cat(pair) for pair in zip(waiting, new, strict=True)] if waiting else new
            while len(waiting[0]) >= size:
                yield waiting[0][:size], waiting[1][:size]
                waiting = [part[size:] for part in waiting]

    @torch.no_grad()
    def _block(self) -> ExampleBlock:
        augmenter, outliers = self.augmenter, int(OUTLIER_SHARE * BLOCK)
        draws = augmenter.uniform(BLOCK)[:, 0].double() * self.cumulative[-1]
        sources = self.rows[torch.searchsorted(self.cumulative, draws)]
        spectra, targets = self.spectra[sources], self.targets[sources] + 1
        baseline = augmenter.baseline(spectra)
        bands = spectra - baseline
        bands[:outliers], targets[:outliers] = synthetic_outliers(augmenter, bands[:outliers]), 0
        first, last = self._spans(sources)
        targets = targets * (cut(bands, first, last).amax(1) > FAINTEST * bands.amax(1))
        strength = self.strength * (augmenter.uniform(BLOCK) * 1.6 - 0.15).clamp(0, 1)
        block = ExampleBlock(
            self.prepare(cut(augmenter.measure(bands, baseline, strength), first, last)).half(), targets, sources
        )
        if len(self.kept) < KEPT_BLOCKS:
            self.kept.append(block)
        return block

    def _spans(self, sources: Tensor) -> tuple[Tensor, Tensor]:
        """Within what was measured. Half also take another spectrum's span, or a span would give its class away."""
        (first, last), own_first, own_last = (
            self.augmenter.spans(BLOCK, NARROW_SHARE),
            *(x[sources] for x in (self.first, self.last)),
        )
        others = torch.where(self.augmenter.uniform(BLOCK)[:, 0] < 0.5, sources.roll(1), sources)
        first, last = (
            first.maximum(own_first).maximum(self.first[others]),
            last.minimum(own_last).minimum(self.last[others]),
        )
        wide_enough = last - first > self.augmenter.points // 4
        return torch.where(wide_enough, first, own_first), torch.where(wide_enough, last, own_last)
