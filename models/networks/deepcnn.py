"""DeepCNN (Liu et al. 2017): three convolutions and one wide dense layer."""

from itertools import pairwise
from typing import cast

from torch import Tensor, nn
from torch.nn.functional import leaky_relu, max_pool2d

from ramankit.models.networks.containers import Modules
from ramankit.models.networks.folding import AsOneImage, conv_of, dense_on_image, fold_norm, linear_of
from ramankit.models.networks.layers import Dropout, conv, first_conv
from ramankit.models.networks.network import Cost, Network

SLOPE = 0.3


class DeepCNN(Network):
    learning_rate = 1e-3
    mixed_precision = True

    def __init__(self, points: int, classes: int) -> None:
        super().__init__(points, classes)
        shapes = list(zip(pairwise((1, 16, 32, 64)), (21, 11, 5), strict=True))
        self.convs = Modules[nn.Conv2d](*(conv(inputs, outputs, taps) for (inputs, outputs), taps in shapes))
        self.norms = Modules[nn.BatchNorm2d](*(nn.BatchNorm2d(outputs) for (_, outputs), _ in shapes))
        self.lengths = []
        for _, taps in shapes:
            self.lengths.append(points - taps + 1)
            points = self.lengths[-1] // 2
        self.hidden, self.hidden_norm = nn.Linear(64 * points, 2048), nn.BatchNorm1d(2048)
        self.dropout = Dropout(0.55)
        self.head, self.head_norm = nn.Linear(2048, classes), nn.BatchNorm1d(classes)

    def forward(self, spectra: Tensor) -> Tensor:
        x = spectra
        for layer, norm in zip(self.convs, self.norms, strict=True):
            x = first_conv(x, layer.weight, layer.bias) if x is spectra else layer(x)
            # The activation is monotonic, so pooling first gives the same result for half the work.
            x = leaky_relu(max_pool2d(norm(x), (1, 2)), SLOPE)
        # With the far larger matrix on the left, the product and its gradients are faster.
        x = self.hidden.bias[:, None].addmm(self.hidden.weight, x.flatten(1).T).T.contiguous()
        x = self.dropout(self.hidden_norm(x).tanh())
        return cast(Tensor, self.head_norm(self.head(x).to(spectra.dtype)))

    def folded(self) -> nn.Module:
        layers: list[nn.Module] = [AsOneImage(self.points)]
        for layer, norm in zip(self.convs, self.norms, strict=True):
            layers += [conv_of(*fold_norm(layer.weight, layer.bias, norm)), nn.MaxPool2d((1, 2)), nn.LeakyReLU(SLOPE)]
        hidden = dense_on_image(*fold_norm(self.hidden.weight, self.hidden.bias, self.hidden_norm), channels=64)
        head = linear_of(*fold_norm(self.head.weight, self.head.bias, self.head_norm))
        return nn.Sequential(*layers, hidden, nn.Tanh(), head)

    def cost(self) -> Cost:
        # Beside its products, each convolution's output counts 1 for bias, 2 for norm, 1 for activation, 2 for pooling.
        convs = sum(
            length * (layer.weight.numel() + 6 * layer.out_channels)
            for layer, length in zip(self.convs, self.lengths, strict=True)
        )
        dense = sum(layer.weight.numel() + 3 * layer.out_features for layer in (self.hidden, self.head))
        return Cost(self.parameter_count(), convs + dense)
