"""The patches and attention block of the Transformer and RamanFormer.

Tokens travel as one matrix, [batch x tokens, width], so that every projection is a single plain product.
"""

from typing import cast

from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from ramankit.models.layers import Dropout, unrounded

PATCHES = 8


class Patches(nn.Linear):
    """Cuts a spectrum in eight and projects each piece: [batch, points] to [batch, 8, width]."""

    def __init__(self, points: int, width: int) -> None:
        super().__init__(points // PATCHES, width)
        self.spare = points % PATCHES

    def forward(self, spectra: Tensor) -> Tensor:
        whole = spectra[:, : -self.spare] if self.spare else spectra
        return unrounded(super().forward, whole.reshape(-1, self.in_features)).reshape(-1, PATCHES, self.out_features)

    def macs(self) -> int:
        return PATCHES * (self.weight.numel() + self.out_features)


class Encoder(nn.Module):
    """With `last_only`, only each spectrum's last token asks and goes on: nothing reads the others afterwards."""

    def __init__(self, tokens: int, width: int, heads: int, norm_first: bool, last_only: bool = False) -> None:
        super().__init__()
        self.tokens, self.width, self.heads = tokens, width, heads
        self.norm_first, self.last_only = norm_first, last_only
        self.project, self.merge = nn.Linear(width, 3 * width), nn.Linear(width, width)
        # As `nn.MultiheadAttention` starts.
        nn.init.xavier_uniform_(self.project.weight)
        nn.init.zeros_(self.project.bias)
        nn.init.zeros_(self.merge.bias)
        self.norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.expand, self.shrink = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.dropout = Dropout(0.1)

    def last(self, x: Tensor) -> Tensor:
        return x.reshape(-1, self.tokens, self.width)[:, -1]

    def attend(self, x: Tensor) -> Tensor:
        size, asking = self.width // self.heads, 1 if self.last_only else self.tokens
        if self.last_only:
            weight, bias = self.project.weight, self.project.bias
            query = linear(self.last(x), weight[: self.width], bias[: self.width])
            key, value = linear(x, weight[self.width :], bias[self.width :]).split(self.width, 1)
        else:
            query, key, value = self.project(x).split(self.width, 1)
        query = query.reshape(-1, asking, self.heads, size).transpose(1, 2)
        key = key.reshape(-1, self.tokens, self.heads, size).transpose(1, 2)
        value = value.reshape(-1, self.tokens, self.heads, size).transpose(1, 2)
        attention = self.dropout((query @ key.transpose(2, 3) * size**-0.5).softmax(3))
        return cast(Tensor, self.merge((attention @ value).transpose(1, 2).reshape(-1, self.width)))

    def forward(self, x: Tensor) -> Tensor:
        x = (self.last(x) if self.last_only else x) + self.attend(self.norm(x) if self.norm_first else x)
        x = x + self.shrink(self.dropout(gelu(self.expand(self.mlp_norm(x)))))
        return cast(Tensor, x if self.norm_first else self.norm(x))

    def macs(self) -> int:
        layers = (self.project, self.merge, self.expand, self.shrink)
        dense = sum(layer.weight.numel() + layer.out_features for layer in layers)
        attention = self.width + 2 * self.tokens * (2 * self.width + self.heads)
        # Two norms count 1 a value. The activation, like the attention products and softmax, is counted twice.
        return self.tokens * (dense + attention + 2 * self.width + 2 * self.expand.out_features)
