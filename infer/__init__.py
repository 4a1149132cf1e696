"""Classify, score and profile with a model file. Needs no PyTorch."""

from typing import TYPE_CHECKING

from ramankit.lazy import lazy_exports

if TYPE_CHECKING:
    from ramankit.infer.card import ModelCard
    from ramankit.infer.checks import check
    from ramankit.infer.classifier import Classifier
    from ramankit.infer.evaluation import Evaluation, evaluate
    from ramankit.infer.particles import find_particles
    from ramankit.infer.predictions import Prediction, Predictions
    from ramankit.infer.profiling import profile
    from ramankit.infer.verdicts import verdicts_by
    from ramankit.infer.workbook import write_workbook

__all__ = [
    "Classifier",
    "Evaluation",
    "ModelCard",
    "Prediction",
    "Predictions",
    "check",
    "evaluate",
    "find_particles",
    "profile",
    "verdicts_by",
    "write_workbook",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "Classifier": "classifier",
        "Evaluation": "evaluation",
        "ModelCard": "card",
        "Prediction": "predictions",
        "Predictions": "predictions",
        "check": "checks",
        "evaluate": "evaluation",
        "find_particles": "particles",
        "profile": "profiling",
        "verdicts_by": "verdicts",
        "write_workbook": "workbook",
    },
)
