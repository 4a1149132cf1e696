"""The models of a cross-validation, their out-of-fold answers, and the refit on all the spectra."""

from typing import Any

import torch
from torch import Tensor

from ramankit.models.ensemble.ensemble import Ensemble, Evidence
from ramankit.models.preprocessing.scaling import min_max
from ramankit.train import progress
from ramankit.train.robust.augmentation import cut
from ramankit.train.robust.training_set import CHUNK, StageData, TrainingRows

FITTING_SHARE = 0.46  # Of the time, for the folds and again for the refit


class CrossValidation:
    """A model for each fold, fitted without it; and the `model` that `refit` makes of them."""

    def __init__(self, stage: StageData, folds: Tensor, config: dict[str, Any]) -> None:
        self.stage, self.folds, numbers = stage, folds, folds[folds >= 0].unique().tolist()
        self.config: dict[str, Any] = config | {"folds": len(numbers)}
        self.model = Ensemble(**self.config)
        self.fold_models = {number: Ensemble(**config, folds=1) for number in numbers}
        for place, (number, model) in enumerate(self.fold_models.items()):
            training = TrainingRows(stage, model, torch.nonzero(folds != number)[:, 0])
            title = f"fold {place + 1} of {len(numbers)}" if len(numbers) > 1 else None
            with progress.part(FITTING_SHARE / len(numbers), title):
                for name, member in model.members.items():
                    if stage.pretrained and name in stage.pretrained.members:
                        member.start_from(stage.pretrained.members[name], place)
                    member.fit(training)

    @torch.no_grad()
    def evidence(self, rows: Tensor, low: float = 0, high: float = 0) -> Evidence:
        """On each of `rows` from the model that has not seen it, with these shares of the range cut off its ends."""
        last = self.stage.spectra.shape[1] - 1
        span = torch.tensor([[round(low * last)], [round((1 - high) * last)]])
        parts = [
            model.eval().evidence(min_max(cut(self.stage.spectra[chunk], *span.expand(2, len(chunk)))))
            for number, model in self.fold_models.items()
            for chunk in rows[self.folds[rows] == number].split(CHUNK)
            if len(chunk)
        ]
        order = self.folds[rows].argsort(stable=True).argsort()
        columns: list[Any] = [None if each[0] is None else torch.cat(each)[order] for each in zip(*parts, strict=True)]
        return Evidence(*columns)

    def refit(self) -> None:
        with progress.part(FITTING_SHARE, "refitting"):
            everything = TrainingRows(self.stage, self.model, torch.arange(len(self.folds)), len(self.fold_models))
            for name, member in self.model.members.items():
                member.refit(everything, [model.members[name] for model in self.fold_models.values()])
