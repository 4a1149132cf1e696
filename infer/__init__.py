"""Classify, score and profile with a model file. Needs no PyTorch."""

from typing import TYPE_CHECKING

from ramankit.lazy import lazy_exports

if TYPE_CHECKING:
    from ramankit.infer.card import ModelCard
    from ramankit.infer.classifier import Classifier
    from ramankit.infer.evaluation import Evaluation, evaluate
    from ramankit.infer.predictions import Prediction, Predictions
    from ramankit.infer.profiling import profile

__all__ = ["Classifier", "Evaluation", "ModelCard", "Prediction", "Predictions", "evaluate", "profile"]
__getattr__ = lazy_exports(
    __name__,
    {
        "Classifier": "classifier",
        "Evaluation": "evaluation",
        "ModelCard": "card",
        "Prediction": "predictions",
        "Predictions": "predictions",
        "evaluate": "evaluation",
        "profile": "profiling",
    },
)
