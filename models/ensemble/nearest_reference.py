"""The hit quality index as a member: each class's correlation with its nearest reference."""

from ramankit.models.ensemble.member import Member, TrainingSet, Vote
from ramankit.models.preprocessing.features import Features


class NearestReference(Member):
    def forward(self, features: Features) -> Vote:
        assert features.similarities is not None
        return Vote(features.similarities)

    def fit(self, data: TrainingSet, setting: float) -> None:
        """The alignment holds the references, and has been fitted already."""
