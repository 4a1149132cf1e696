"""The semi-hard triplet loss, in batch-squared memory."""

import torch
from torch import Tensor

MARGIN = 1.0
BEYOND_ANY_DISTANCE = 8.0  # Squared distances between unit vectors are at most 4.


def semi_hard_triplet_loss(embedding: Tensor, targets: Tensor) -> Tensor:
    """Pair each positive with the nearest negative beyond it, or the farthest if none is; average over positives."""
    with torch.autocast(embedding.device.type, enabled=False):
        unit = torch.nn.functional.normalize(embedding.float())
        distances = (2 - 2 * unit @ unit.T).clamp(min=0)
    same = targets[:, None] == targets
    with torch.no_grad():
        ranked, order = distances.masked_fill(same, BEYOND_ANY_DISTANCE).sort(1)
        negatives = (~same).sum(1, keepdim=True)
        rank = torch.searchsorted(ranked, distances, right=True).minimum(negatives - 1).clamp(min=0)
        pairs = (same & (negatives > 0)).fill_diagonal_(False).float()
    losses = (MARGIN + distances - distances.gather(1, order.gather(1, rank))).relu()
    return (losses * pairs).sum() / pairs.sum().clamp(min=1)
