"""The patches and attention block of the Transformer and RamanFormer.

Tokens travel as one matrix, [tokens x batch, width]. So every projection is a single plain product, and in this order
ONNX Runtime reads each head where it lies, without a transposed copy.
"""

from typing import cast

from torch import Tensor, nn
from torch.nn.functional import gelu, linear

from ramankit.models.networks.layers import Dropout, unrounded

PATCHES = 8


class Patches(nn.Linear):
    """Cuts a spectrum in eight and projects each piece: [batch, points] to [8, batch, width]."""

    def __init__(self, points: int, width: int) -> None:
        super().__init__(points // PATCHES, width)
        self.spare = points % PATCHES

    def forward(self, spectra: Tensor) -> Tensor:
        whole = spectra[:, : -self.spare] if self.spare else spectra
        pieces = whole.reshape(-1, PATCHES, self.in_features).transpose(0, 1).reshape(-1, self.in_features)
        return unrounded(super().forward, pieces).reshape(PATCHES, -1, self.out_features)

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
        return x.reshape(self.tokens, -1, self.width)[-1]

    def split_heads(self, x: Tensor, third: int, tokens: int) -> Tensor:
        """The queries, keys or values: [tokens, batch x heads, head width]."""
        part = slice(third * self.width, (third + 1) * self.width)
        projected = linear(x, self.project.weight[part], self.project.bias[part])
        return projected.reshape(tokens, -1, self.width // self.heads)

    def attend(self, x: Tensor) -> Tensor:
        query = self.split_heads(self.last(x), 0, 1) if self.last_only else self.split_heads(x, 0, self.tokens)
        key, value = self.split_heads(x, 1, self.tokens), self.split_heads(x, 2, self.tokens)
        scores = query.transpose(0, 1) @ key.permute(1, 2, 0) * (self.width // self.heads) ** -0.5
        mixed = self.dropout(scores.softmax(2)) @ value.transpose(0, 1)
        return cast(Tensor, self.merge(mixed.transpose(0, 1).reshape(-1, self.width)))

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
