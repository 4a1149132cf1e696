"""Grid search by validation accuracy."""

from collections.abc import Hashable, Iterable


class GridSearch[P: Hashable]:
    """Which points are still worth training, and which is best. They may finish in any order."""

    def __init__(self, points: Iterable[P]) -> None:
        self.points = list(points)
        self.accuracies: dict[P, float | None] = {}  # Of the points tried; None where training failed

    @property
    def best(self) -> P | None:
        """Of equals, the first in the grid, whichever finished first."""
        finished = (point for point in self.points if self.accuracies.get(point) is not None)
        return max(finished, key=lambda point: self.accuracies[point] or 0, default=None)

    def pending(self) -> list[P]:
        best, rivals = self.best, self.points
        if best is not None and self.accuracies[best] == 1:  # No later point can beat it.
            rivals = rivals[: rivals.index(best)]
        return [point for point in rivals if point not in self.accuracies]
