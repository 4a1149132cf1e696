import plain_models
import pytest
import torch
from ptflops import get_model_complexity_info
from torch import nn
from torch.nn.functional import pad

from ramankit.errors import UsageError
from ramankit.models.networks import sanet
from ramankit.models.networks.layers import Dropout
from ramankit.models.networks.registry import PUBLISHED, build


def copy(ours, *plain):
    """Load one layer from the textbook layers that it stands for."""
    for name, tensor in ours.state_dict().items():
        if name != "num_batches_tracked":
            tensor.copy_(torch.cat([layer.state_dict()[name] for layer in plain]).reshape(tensor.shape))


def copy_each(ours, plain):
    for layer, source in zip(ours, plain, strict=True):
        copy(layer, source)


def copy_encoders(ours, plain):
    for block, source in zip(ours, plain, strict=True):
        block.project.weight.copy_(source.attention.in_proj_weight)
        block.project.bias.copy_(source.attention.in_proj_bias)
        copy_each(
            [block.merge, block.norm, block.mlp_norm, block.expand, block.shrink],
            [source.attention.out_proj, source.norm, source.mlp[0], source.mlp[1], source.mlp[4]],
        )


def copy_deepcnn(ours, plain):
    layers = [*ours.convs, *ours.norms, ours.hidden, ours.hidden_norm, ours.head, ours.head_norm]
    copy_each(layers, [plain[i] for i in (1, 5, 9, 2, 6, 10, 14, 15, 18, 19)])


def copy_sanet(ours, plain):
    for block, source in zip(ours.blocks, list(plain)[1:6], strict=True):
        for kernel, branch in zip(block.kernels, source.branches, strict=True):
            kernel.copy_(branch[0].weight.unsqueeze(2))
        copy(block.norm, *(branch[1] for branch in source.branches))
        copy_each(
            [block.squeeze, block.excite, block.mix, block.mix_norm], [source.gate[2], source.gate[4], *source.mix]
        )
    copy_each([ours.narrow, ours.narrow_norm, ours.head], [*plain[6], plain[9]])


def copy_ramannet(ours, plain):
    ours.windows.weight.copy_(torch.stack([pad(w[0].weight, (0, 50 - w[0].in_features)).T for w in plain.windows]))
    ours.windows.bias.copy_(torch.cat([window[0].bias for window in plain.windows]))
    copy(ours.window_norm, *(window[1] for window in plain.windows))
    copy_each(
        [ours.hidden, ours.hidden_norm, ours.embedding, ours.embedding_norm, ours.head],
        [*plain.trunk[1][:2], plain.trunk[3], plain.head[0], plain.head[3]],
    )


def copy_transformer(ours, plain):
    ours.summary.copy_(plain.summary[0])
    ours.position.copy_(plain.position)
    copy_encoders(ours.blocks, plain.blocks)
    copy_each([ours.patches, ours.head], [plain.patches, plain.head])


def copy_ramanformer(ours, plain):
    ours.tokens.position.copy_(plain.position)
    copy_encoders(ours.tokens.blocks, plain.blocks)
    copy_each(
        [ours.tokens.patches, *ours.convs[0].children(), *ours.convs[1].children(), ours.hidden, ours.head],
        [plain.patches[0], *(plain.head[i] for i in (0, 1, 3, 4, 8, 10))],
    )


@pytest.fixture(scope="module", params=[(n, *shape) for n in PUBLISHED for shape in ((1024, 15), (1000, 7))], ids=str)
def twins(request):
    name, points, classes = request.param
    torch.manual_seed(0)
    ours, plain = build(name, points, classes), plain_models.MODELS[name](points, classes)
    with torch.no_grad():
        for layer in plain.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.LayerNorm):
                layer.weight.uniform_(0.5, 2)
                layer.bias.normal_(0, 0.3)
            if isinstance(layer, nn.BatchNorm1d):
                layer.running_mean.normal_(0, 0.2)
                layer.running_var.uniform_(0.3, 1)
        globals()[f"copy_{name}"](ours, plain)
    return ours, plain


@torch.no_grad()
def test_evaluation_and_folding_equal_the_textbook_network(twins):
    ours, plain = (network.eval() for network in twins)
    spectra = torch.rand(3, ours.points)
    expected = plain(spectra)
    torch.testing.assert_close(ours(spectra), expected, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(ours.folded()(spectra), expected, atol=1e-4, rtol=1e-4)


def test_training_mode_and_gradients_equal_the_textbook_network(twins):
    # In float32, rounding can put a unit on the other side of its ReLU, and so change a gradient.
    spectra = torch.rand(6, twins[0].points, dtype=torch.float64, requires_grad=True)
    results = []
    for network in twins:
        network.double()
        for layer in network.train().modules():
            if isinstance(layer, Dropout | nn.Dropout | nn.MultiheadAttention):
                layer.eval()
        logits = network(spectra)
        results.append((logits, torch.autograd.grad(logits[0, 0], spectra)[0]))
        network.float()
    torch.testing.assert_close(*results, atol=1e-6, rtol=1e-6, check_dtype=False)


@pytest.mark.parametrize("momentum", [0.01, None])
@pytest.mark.parametrize("length", [1, 2, 5, 12, 33])
def test_a_merged_sanet_block_trains_as_its_branches_do(length, momentum, monkeypatch):
    results = []
    for fewest in (0, 10**9):
        monkeypatch.setattr(sanet, "FEWEST_WINDOWS", {False: fewest})
        torch.manual_seed(0)
        block = sanet.Scales(3, 8, length).double()
        block.norm.momentum = momentum
        nn.init.normal_(block.norm.weight)
        nn.init.normal_(block.norm.bias)
        for _ in range(2):
            x = torch.rand(4, 3, 1, length, dtype=torch.float64, requires_grad=True)
            output = block(x)
            grads = torch.autograd.grad(output, [x, *block.parameters()], torch.randn(output.shape).double())
        results.append((output, grads, block.state_dict()))
    torch.testing.assert_close(*results, atol=1e-9, rtol=1e-9)


def test_sanet_finds_the_variance_of_faint_bands_on_a_high_baseline_in_mixed_precision():
    torch.manual_seed(0)
    block, spectra = sanet.Scales(1, 16, 1024), 0.98 + 0.02 * torch.rand(128, 1024)
    block.norm.momentum = None
    with torch.autocast("cpu", torch.bfloat16):
        block(spectra)
    found = block.norm.running_var.double()
    block.norm.reset_running_stats()
    block.double().branch_by_branch(spectra.double()[:, None, None])
    torch.testing.assert_close(found + block.norm.eps, block.norm.running_var + block.norm.eps, atol=0, rtol=0.01)


def test_cost_is_what_ptflops_counts_on_the_textbook_network(twins):
    ours, plain = twins
    macs, parameters = get_model_complexity_info(plain, (ours.points,), as_strings=False, print_per_layer_stat=False)
    assert ours.cost() == (parameters, macs)


@pytest.mark.parametrize("rate", [0.1, 0.55])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    dropped = Dropout(rate)(torch.ones(999, 1001))
    assert (dropped == 0).float().mean() == pytest.approx(rate, abs=0.003)
    assert dropped.mean() == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("name", ["resnet", "no.such.module:Net", "json:JSONDecoder", "torch.nn:ReLU"])
def test_a_wrong_model_name_is_a_usage_error(name):
    with pytest.raises(UsageError, match=name):
        build(name, 1024, 3)


@pytest.mark.parametrize("name", ["bandnet", "ramannet"])
def test_networks_folded_together_keep_their_own_logits(name):
    torch.manual_seed(0)
    networks, spectra = [build(name, 200, 4) for _ in range(3)], torch.rand(5, 200)
    for network in networks:
        network(spectra)  # Gives the batch norms statistics of their own.
        network.eval()
    folded = networks[0].folded_together(networks)
    expected = torch.cat([network(spectra) for network in networks], 1)
    torch.testing.assert_close(torch.cat([module(spectra) for module in folded], 1), expected, atol=1e-4, rtol=1e-4)
