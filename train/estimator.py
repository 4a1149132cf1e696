"""The scikit-learn estimator: the one way that a model gets trained. It does no I/O until `export`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ramankit.errors import DataError, UsageError
from ramankit.export import Checkpoint, export
from ramankit.export.checkpoint import Provenance
from ramankit.files import StrPath
from ramankit.infer import ModelCard, Predictions
from ramankit.infer.references import unpack_references
from ramankit.models.networks.registry import network_class
from ramankit.models.preprocessing.scaling import min_max
from ramankit.rules import AVERAGE, INVALID
from ramankit.spectra import Spectra, SpectraLike, as_parts, resample
from ramankit.train import diagnostics, inputs, progress, summary
from ramankit.train.adaptation.inputs import check_unchanged, needs_training, spectra_to_learn_from
from ramankit.train.adaptation.unlabelled import Adaptation, adapt
from ramankit.train.compute import choose_device
from ramankit.train.data import Labelled, gather, model_axis
from ramankit.train.library.recipe import too_few_to_train
from ramankit.train.outcome import Trained
from ramankit.train.provenance import extended, mark_seen
from ramankit.train.recipes import RECIPES, Recipe
from ramankit.train.settings import MAX_ERROR, Settings

log = logging.getLogger(__name__)

BATCH = 128


class RamanClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Identifies materials from raw Raman spectra.

    X has a row for each spectrum. It is an array, whose Raman shifts `axis` gives; a DataFrame whose column names
    are the shifts, beside any `label` and `group` columns; or `Spectra`. `fit` also takes a list of `Spectra`.

    Parameters
    ----------
    axis : the Raman shift in cm-1 of each column of an array. Without it, a model of an array cannot be exported.
    recipe : "robust", "paper" or "library". By default robust, or library if most classes have under three spectra.
    model : a network's name, "linear", or "package.module:Class". By default, the recipe chooses.
    random_state : the seed.
    max_error : the share of `ok` answers that may be wrong, as estimated on held-out spectra. By default 0.05,
        or that of `pretrained`.
    mixtures : whether to report mixtures. By default, only if sums of held-out spectra come apart.
    range : the lowest and highest shift to use. By default, what most spectra cover.
    pretrained : a `Checkpoint` to adapt. Its recipe, network and range stay.
    unlabelled : adapt `pretrained` to X without labels, ignoring any. Labelled spectra may be given as `finetune`.
    epochs, batch_size, lr : in place of the recipe's own.
    device, precision : "auto", "cpu" or "cuda"; and "auto", "float32" or "bfloat16".
    simulated : marks the model as trained on simulated spectra.
    verbose : show progress on standard error.

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`'s columns.
    checkpoint_ : the fitted model, to `save`, or to adapt later.
    evaluation_ : the answers for the spectra in `held_out_`; None if none of them was new to the model.
    adaptation_ : what adapting without labels found and changed, or None.
    warnings_ : what is amiss in the data, in words.
    """

    has_axis_: bool
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        axis: ArrayLike | None = None,
        *,
        recipe: str | None = None,
        model: str | None = None,
        random_state: int | None = 0,
        max_error: float | None = None,
        mixtures: bool | None = None,
        range: tuple[float, float] | None = None,
        pretrained: Checkpoint | None = None,
        unlabelled: bool = False,
        epochs: int | None = None,
        batch_size: int | None = None,
        lr: float | None = None,
        device: str = "auto",
        precision: str = "auto",
        simulated: bool = False,
        verbose: bool = False,
    ) -> None:
        self.axis, self.recipe, self.model, self.random_state = axis, recipe, model, random_state
        self.max_error, self.mixtures, self.range, self.pretrained = max_error, mixtures, range, pretrained
        self.unlabelled, self.epochs, self.batch_size, self.lr = unlabelled, epochs, batch_size, lr
        self.device, self.precision, self.simulated, self.verbose = device, precision, simulated, verbose

    def fit(
        self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None, finetune: Sequence[SpectraLike] = ()
    ) -> Self:
        """Train. Spectra of one group, such as a patient, are held out together. `finetune` is a second stage."""
        settings = self.settings()
        if self.unlabelled and self.pretrained:
            self._adapt(self.pretrained, inputs.parts_of(self, X), list(as_parts(finetune)), settings)
            return self
        parts, labels = inputs.labelled(inputs.parts_of(self, X), y, groups)
        if not (self.recipe or self.model or self.pretrained) and too_few_to_train(parts):
            settings = replace(settings, recipe="library")
        recipe, card = RECIPES[settings.recipe], self.pretrained.card if self.pretrained else None
        if card:
            first = gather(parts, card.axis, card.classes, True, card.resampling, recipe.min_coverage)
        else:
            axis, classes = model_axis(parts, self.range), list(labels)
            first = gather(parts, axis, classes, True, AVERAGE, recipe.min_coverage)
        stages, warnings = [first], diagnostics.left_out_warnings(first, parts)
        if later := list(as_parts(finetune)):
            stages.append(gather(later, first.axis, first.classes, False, first.resampling, first.min_coverage))
        self._train(stages, settings, warnings)
        self.classes_ = np.array([labels.get(name, name) for name in first.classes])
        return self

    def fit_stages(
        self, stages: Sequence[Labelled], settings: Settings | None = None, recipe: Recipe | None = None
    ) -> Self:
        """Train on spectra that are on the model's axis already. The benchmark brings its `settings` and `recipe`."""
        self._train(stages, settings or self.settings(), None, recipe)
        self.classes_, self.has_axis_ = np.array(stages[0].classes), True
        return self

    def identify(self, X: Any, top: int = 0) -> Predictions:
        """The full answers, as the model file gives them: status, label, cause, and a hit list of `top` classes."""
        spectra, rows, faults = self._resampled(X)
        identifier = self.checkpoint_.identifier()
        with torch.no_grad():
            batches = [identifier(batch) for batch in rows.split(BATCH)]
        outputs = {name: torch.cat([batch[name] for batch in batches]).numpy() for name in batches[0]}
        return Predictions.of(spectra, self.card.classes, outputs, faults, top)

    def predict_proba(self, X: Any) -> NDArray[np.float32]:
        """[spectra, classes]. An invalid spectrum has zeros."""
        return self.identify(X).probabilities

    def predict(self, X: Any) -> NDArray[Any]:
        """Each spectrum's best match, even where `identify` would refuse it.

        An invalid spectrum has none, and gets "" or, among numbers, one less than the lowest.
        """
        answers = self.identify(X)
        best, invalid = self.classes_[answers.probabilities.argmax(1)], answers.class_index == INVALID
        if not invalid.any():
            return np.asarray(best)
        return np.where(invalid, "" if best.dtype.kind in "OU" else int(self.classes_.min()) - 1, best)

    def preprocess(self, X: Any) -> Spectra:
        """The spectra as the classifier sees them: baseline-corrected and aligned or, for the paper's, only scaled."""
        spectra, rows, _ = self._resampled(X)
        with torch.no_grad():
            batches = [self.checkpoint_.scorer.preprocess(min_max(batch)) for batch in rows.split(BATCH)]
        return replace(spectra, axis=np.array(self.card.axis), intensities=torch.cat(batches).numpy())

    def export(
        self,
        path: StrPath,
        axis: ArrayLike | Literal["input"] | None = None,
        threshold: float | None = None,
        int8: bool = False,
    ) -> None:
        """Write the ONNX file, and its class map beside it. The options are those of `raman-export`."""
        check_is_fitted(self)
        if not self.has_axis_:
            raise UsageError("the model does not know the Raman shifts of its columns; fit it again with axis=")
        export(self.checkpoint_, path, axis, threshold, int8)

    @property
    def card(self) -> ModelCard:
        check_is_fitted(self)
        return self.checkpoint_.card

    @property
    def references_(self) -> Spectra | None:
        """A few labelled, baseline-corrected averages of each class. The paper's recipe keeps none."""
        return unpack_references(self.card)

    def settings(self) -> Settings:
        """The parameters, checked."""
        if not isinstance(self.pretrained, Checkpoint | None):
            raise UsageError("pretrained takes a checkpoint: Checkpoint.load(path), or an estimator's checkpoint_")
        card = self.pretrained.card if self.pretrained else None
        inherited = (card.max_error if card else None) or MAX_ERROR
        settings = Settings(
            self.model,
            self.recipe or (card.recipe if card else "robust"),
            inputs.seed(self.random_state),
            *(self.epochs, self.batch_size, self.lr, self.device, self.precision),
            progress=self.verbose,
            max_error=inherited if self.max_error is None else self.max_error,
            simulated=self.simulated,
            mixtures=self.mixtures,
        )
        if card and (self.range or settings.recipe != card.recipe or settings.model not in (None, card.architecture)):
            raise UsageError(
                f"the checkpoint holds {card.architecture} under the {card.recipe} recipe; "
                "adapting it cannot change the model, the recipe or the range"
            )
        if self.unlabelled and (card is None or card.recipe == "paper"):
            raise UsageError("adapting without labels needs the checkpoint of a robust model or a library (--from)")
        if self.range and not self.range[0] < self.range[1]:
            raise UsageError("the range must run from low to high, not from {:g} to {:g}".format(*self.range))
        if settings.model and not card:
            network_class(settings.model)
        choose_device(settings.device)
        return settings

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.poor_score = True  # On scikit-learn's toy data, which is not spectra
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "checkpoint_")

    def _train(
        self, stages: Sequence[Labelled], settings: Settings, warnings: list[str] | None, recipe: Recipe | None = None
    ) -> Trained:
        """Without `warnings` so far, it neither looks for any nor logs."""
        recipe, first = recipe or RECIPES[settings.recipe], stages[0]
        if len(first.classes) < recipe.fewest_classes:
            raise DataError(f"training needs at least two classes, and there is one class, {first.classes[0]}")
        if len(first.classes) > recipe.most_classes:
            raise DataError(
                f"{len(first.classes):,} classes pass the limit of {recipe.most_classes:,}; is the label column right?"
            )
        marked, provenance = [], self.pretrained.provenance if self.pretrained else Provenance()
        for stage in stages:
            marked.append(mark_seen(stage, provenance))
            provenance = extended(provenance, stage)

        self.warnings_: list[str] = []
        self.adaptation_: Adaptation | None = None
        if warnings is not None:
            self._tell(*summary.before_training(marked, settings, self.pretrained, warnings))
        with progress.shown(settings.progress, "building" if settings.recipe == "library" else "training"):
            trained = recipe.train(marked, settings, self.pretrained)
        self.checkpoint_, self.held_out_, self.evaluation_ = trained.checkpoint, trained.held_out, trained.evaluation
        self.refitted_ = trained.refitted
        if warnings is not None:
            self._tell(*summary.after_training(trained, settings, self.pretrained))
        return trained

    def _adapt(self, checkpoint: Checkpoint, parts: list[Spectra], labelled: list[Spectra], settings: Settings) -> None:
        """Labelled spectra first adapt the model as usual, if they are enough, and then guide the self-training."""
        card, self.warnings_ = checkpoint.card, []
        known = (
            gather(labelled, card.axis, card.classes, True, card.resampling, card.min_coverage) if labelled else None
        )
        if known is not None and needs_training(known, card):
            self._tell([f"adapting to {len(known):,} labelled spectra first; what follows starts from that model"], [])
            trained = self._train([known], settings, None)
            self._tell([], diagnostics.outcome_warnings(trained, checkpoint) if trained.evaluation else [])
            checkpoint = trained.checkpoint
        else:
            check_unchanged(card, self.max_error, self.mixtures)
        raw, targets, warnings = spectra_to_learn_from(parts, known, card)
        self._tell([], warnings)
        with progress.shown(settings.progress, "adapting"):
            self.checkpoint_, self.adaptation_ = adapt(checkpoint, raw, targets, settings.seed)
        self.classes_, self.evaluation_ = np.array(checkpoint.card.classes), None
        self._tell(self.adaptation_.summary(), [])

    def _tell(self, lines: list[str], warnings: list[str]) -> None:
        self.warnings_ += warnings
        for line in lines:
            log.info("%s", line)
        for warning in warnings:
            log.warning("%s", warning)

    def _resampled(self, X: Any) -> tuple[Spectra, torch.Tensor, list[str]]:
        card = self.card
        spectra = inputs.spectra(self, X, reset=False)
        rows, faults = resample(spectra, card.axis, card.resampling, card.min_coverage)
        return spectra, torch.tensor(rows), faults
