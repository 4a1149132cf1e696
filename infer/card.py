"""What a model file says about itself: each field is one `metadata_props` entry, holding JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from ramankit.errors import RamanError, UsageError
from ramankit.rules import LINEAR, MIN_COVERAGE, RESAMPLING_METHODS

FORMAT_VERSION = 1
BULKY = ("references", "fingerprints")  # Keys that are not for people to read
DEPEND_ON_THRESHOLD = (  # Keys of `validation`
    "unknown",
    *(f"{share}{end}" for share in ("answered", "accuracy_answered", "wrongly_answered") for end in ("", "_interval")),
)


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 < threshold < 1:
        raise UsageError(f"the novelty threshold must lie between 0 and 1, not {threshold}")


@dataclass(frozen=True)
class ModelCard:
    classes: list[str]
    axis: list[float]  # Raman shift in cm-1 of each input column, in the order that the input has them
    range: list[float]  # The lowest and highest shift that the model reads
    novelty_threshold: float
    architecture: str
    recipe: str
    seed: int
    training_hash: str
    validation: dict[str, Any]
    parameters: int
    macs: int
    training: dict[str, Any] = field(default_factory=dict)  # Counts and hyperparameters
    thresholds: dict[str, float] = field(default_factory=dict)  # By the share of held-out spectra that each answers
    libraries: dict[str, str] = field(default_factory=dict)
    weights: str = "float32"
    simulated: bool = False  # Trained on simulated spectra
    resampling: str = LINEAR  # How spectra are put on the axis
    min_coverage: float = MIN_COVERAGE  # Share of the range that a spectrum must span
    min_confidence: float = 0.0  # At or below it, the answer is a close call.
    max_error: float | None = None  # The share of wrong answers that `min_confidence` was chosen for
    statuses: list[str] = field(default_factory=list)  # By their codes in the outputs
    causes: list[str] = field(default_factory=list)
    mixtures: dict[str, Any] | None = None  # Whether they are reported, and how sums of pure spectra came apart
    model_id: str = ""  # The same in a checkpoint and in every file that is exported from it
    model_axis: list[float] | None = None  # The points that the graph resamples to, if `axis` is an instrument's
    library: dict[str, Any] | None = None  # Of a library: its `notice`, `look_alikes` and `left_out`
    references: dict[str, Any] | None = field(default=None, repr=False)  # See references.py
    fingerprints: str = field(default="", repr=False)  # Of the training spectra; see fingerprints.py
    format_version: int = FORMAT_VERSION

    def with_threshold(self, threshold: float) -> "ModelCard":
        """The held-out scores that held only for the former threshold become None."""
        check_threshold(threshold)
        outdated = dict.fromkeys(key for key in DEPEND_ON_THRESHOLD if key in self.validation)
        return replace(self, novelty_threshold=threshold, validation=self.validation | outdated)

    def to_metadata(self) -> dict[str, str]:
        return {key: json.dumps(value, allow_nan=False) for key, value in vars(self).items()}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str], source: object) -> "ModelCard":
        if "format_version" not in metadata or "classes" not in metadata:
            raise RamanError(f"{source}: is not a ramankit model (no classes or axis); make one with raman-train")
        try:
            version = json.loads(metadata["format_version"])
            if version > FORMAT_VERSION:
                raise RamanError(f"{source}: is in format {version}, made by a newer ramankit; upgrade this one")
            card = cls(**{key.name: json.loads(metadata[key.name]) for key in fields(cls) if key.name in metadata})
            numbers = [*card.axis, *card.range, card.novelty_threshold, card.min_coverage]
            if len(card.range) != 2 or not all(isinstance(number, int | float) for number in numbers):
                raise ValueError("the axis, range or threshold is not numeric")
            if card.resampling not in RESAMPLING_METHODS:
                raise RamanError(f"{source}: resamples by {card.resampling!r}, which needs a newer ramankit")
            if not all(isinstance(name, str) for name in card.classes):
                raise ValueError("the classes are not text")
        except (ValueError, TypeError) as error:
            raise RamanError(f"{source}: its metadata is damaged: {error}") from error
        return card
