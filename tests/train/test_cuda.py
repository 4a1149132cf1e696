import pytest
import torch

from ramankit.infer import Classifier
from ramankit.models.networks.registry import PUBLISHED, build
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers
from ramankit.train.stepping import ReplayedStep, Step

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("name", PUBLISHED)
def test_replayed_steps_equal_plain_ones(name):
    losses = []
    for stepper in (Step, ReplayedStep):
        torch.manual_seed(0)
        network = build(name, 1024, 3).cuda().eval()  # Without dropout, whose draws a graph numbers differently
        step = stepper(network, network.loss, 1e-5, 0.0, False)
        batches = [(torch.rand(size, 1024).cuda(), torch.randint(3, (size,)).cuda()) for size in (16, 16, 5) * 6]
        losses.append([step(*batch).item() for batch in batches])
    assert losses[1] == pytest.approx(losses[0], rel=1e-2)


@pytest.mark.parametrize("choices", [{"epochs": 60}, {"recipe": "paper", "batch_size": 32, "lr": 1e-3}], ids=str)
def test_cuda_training_learns_and_repeats_itself(choices, tmp_path):
    paths = [tmp_path / "first.onnx", tmp_path / "second.onnx"]
    for path in paths:
        assert fit(simulate_polymers(40), path, device="cuda", report=False, **choices).evaluation_.accuracy > 0.9
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert Classifier(paths[0], "cpu").predict(simulate_polymers(1, 1, ["PS"]))[0].best_match == "PS"
