"""A network of your own, compared with the published five. From the repository's root:

    raman-train benchmark --tasks examples/tasks/minerals.toml --data DIR --out results \
        --models ramannet examples.own_network:SmallCNN

It is any `torch.nn.Module` that is built as `Class(points, classes)` and that `torch.onnx.export` can trace.
"""

from torch import Tensor, nn


class SmallCNN(nn.Module):
    """Maps scaled spectra [batch, points] to logits [batch, classes]."""

    def __init__(self, points: int, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(1, 8, kernel_size=9, padding=4),
            nn.ReLU(),
            nn.MaxPool1d(4),
            nn.Conv1d(8, 16, kernel_size=9, padding=4),
            nn.ReLU(),
            nn.MaxPool1d(4),
            nn.Flatten(),
            nn.Linear(16 * (points // 16), classes),
        )

    def forward(self, spectra: Tensor) -> Tensor:
        return self.layers(spectra.unsqueeze(1))
