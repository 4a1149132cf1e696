import pytest
import torch

from ramankit.models.networks.triplet import semi_hard_triplet_loss


def brute_force(embedding, targets):
    unit = torch.nn.functional.normalize(embedding)
    losses = []
    for anchor in range(len(unit)):
        distances = (unit - unit[anchor]).square().sum(1)
        negatives = distances[targets != targets[anchor]]
        for positive in range(len(unit)):
            if positive != anchor and targets[positive] == targets[anchor]:
                beyond = negatives[negatives > distances[positive]]
                negative = beyond.min() if len(beyond) else negatives.max()
                losses.append((1 + distances[positive] - negative).relu())
    return torch.stack(losses).mean()


@pytest.mark.parametrize("seed", range(5))
def test_loss_and_gradient_equal_brute_force(seed):
    torch.manual_seed(seed)
    embedding, targets = torch.randn(24, 4, requires_grad=True), torch.randint(4, (24,))
    losses = [loss(embedding, targets) for loss in (semi_hard_triplet_loss, brute_force)]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, embedding) for loss in losses))


@pytest.mark.parametrize("targets", [[0, 1, 2], [1, 1, 1]])
def test_a_batch_without_triplets_costs_nothing(targets):
    embedding = torch.randn(3, 4, requires_grad=True)
    loss = semi_hard_triplet_loss(embedding, torch.tensor(targets))
    loss.backward()
    assert loss == 0
    assert not embedding.grad.any()
