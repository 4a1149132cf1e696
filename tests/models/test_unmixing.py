"""The unmixer on invented materials, whose true components are known."""

import numpy as np
import pytest
import torch
from scipy.optimize import nnls as exact_nnls

from ramankit.models.least_squares import nnls, ridge_inverse
from ramankit.models.preprocessing.linear_bandpass import BandPass
from ramankit.models.preprocessing.scaling import min_max
from ramankit.train.data import Labelled
from ramankit.train.mixtures import References

AXIS = np.linspace(300, 1900, 801)


def material(number, error=0.0, shift=0.0, width=5.0):
    """Ten bands, whose heights differ by `error` from the reference's."""
    centres, heights = np.random.default_rng(number).uniform((350, 0.1), (1850, 1), (10, 2)).T[..., None]
    heights = heights * np.random.default_rng([1, number]).lognormal(0, error, (10, 1))
    return (heights / (1 + ((AXIS - shift - centres) / width) ** 2)).sum(0)


def measured(amounts, noise=0.005, fluorescence=0.0, **changes):
    row = sum(amount * material(number, **changes) for number, amount in amounts.items())
    background = fluorescence * np.exp(-(((AXIS - 700) / 900) ** 2))
    return row + background + np.random.default_rng(list(amounts)).normal(0, noise, len(AXIS))


def unmixer_of(count):
    rows = np.float32([material(number) for number in range(count)])
    data = Labelled(AXIS, tuple(map(str, range(count))), rows, np.arange(count))
    return References(data, None).unmixer(np.ones(count, bool))


def unmix(unmixer, *rows):
    return unmixer(min_max(torch.tensor(np.float32(rows))))


def named(mixture):
    return [set(np.flatnonzero(shares).tolist()) for shares in mixture.shares]


@pytest.fixture(scope="module", params=[5, 20, 300], ids=["all fitted", "the best fitted", "a shortlist"])
def unmixer(request):
    return unmixer_of(request.param)


@pytest.mark.parametrize(
    "conditions",
    [{}, {"shift": 6}, {"shift": -4, "width": 6}, {"error": 0.2}, {"fluorescence": 30}, {"noise": 0.03}],
    ids=str,
)
def test_names_the_components_and_no_others(unmixer, conditions):
    samples = [{0: 1}, {3: 1}, {0: 1, 1: 1}, {2: 1, 4: 0.5}, {1: 1, 2: 0.7, 3: 1}]
    assert named(unmix(unmixer, *(measured(each, **conditions) for each in samples))) == list(map(set, samples))


def test_shares_follow_the_amounts_and_add_up(unmixer):
    mixture = unmix(unmixer, *(measured({0: amount, 1: 1}) for amount in (0.5, 1, 2)))
    ratios = (mixture.shares[:, 0] / mixture.shares[:, 1]).numpy()
    np.testing.assert_allclose(ratios / ratios[1], [0.5, 1, 2], rtol=0.05)
    np.testing.assert_allclose(mixture.shares.sum(1) + mixture.unexplained, 1, atol=1e-5)
    assert mixture.unexplained.max() < 0.05


def test_a_foreign_component_is_left_unexplained(unmixer):
    mixture = unmix(unmixer, *(measured({0: 1, 1000 + number: 1}) for number in range(200)))
    alone = np.array([found == {0} for found in named(mixture)])
    assert alone.mean() >= 0.98  # Now and then several invented bands fall on those of a known material.
    assert mixture.unexplained[alone].median() > 0.35


def test_unknown_materials_are_no_mixture_of_known_ones(unmixer):
    rows = [measured({1000 + number: 1, 2000 + number: number % 2}) for number in range(100)]
    mixture = unmix(unmixer, *rows, np.random.default_rng(0).normal(size=len(AXIS)))
    assert max(map(len, named(mixture))) < 2
    assert not mixture.evident.any()


def test_a_trace_is_named_where_its_bands_stand_apart():
    assert named(unmix(unmixer_of(20), measured({0: 1, 1: 0.04}, noise=0.001, error=0.1))) == [{0, 1}]


def test_a_fading_detector_does_not_hide_a_component(unmixer):
    response = 1 / (1 + np.exp((AXIS - 1200) / 150))
    rows = [measured({0: 1, number: 1}, noise=0.002) * response for number in (1, 2, 3)]
    assert named(unmix(unmixer, *rows)) == [{0, 1}, {0, 2}, {0, 3}]


def test_known_components_are_named_in_a_fluorescent_foreign_matrix():
    assert named(unmix(unmixer_of(20), measured({3: 1, 7: 0.6, 1000: 0.7}, fluorescence=50))) == [{3, 7}]


def test_names_six_components_at_most():
    six, eight = named(unmix(unmixer_of(20), *(measured(dict.fromkeys(range(count), 1)) for count in (6, 8))))
    assert six == set(range(6))
    assert len(eight) == 6
    assert eight < set(range(8))


def test_unmeasured_ends_do_not_count_against_a_component():
    rows = np.array([measured({0: 1, 1: 1}, fluorescence=5), measured({2: 1}, fluorescence=5)])
    rows[:, 500:] = rows[:, 500:501]
    mixture = unmix(unmixer_of(5), *rows)
    assert named(mixture) == [{0, 1}, {2}]
    assert mixture.unexplained.max() < 0.1


def test_a_row_does_not_depend_on_its_batch(unmixer):
    row = measured({0: 1, 1: 1})
    beside = unmix(unmixer, np.full_like(row, np.nan), row, measured({2: 1}))
    torch.testing.assert_close(beside.shares[1], unmix(unmixer, row).shares[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize(("points", "step"), [(64, 50), (64, 0.01), (101, 1), (1024, 0.3), (1024, 3.02), (4001, 0.7)])
def test_the_filter_suits_any_axis(points, step):
    bandpass = BandPass(points, step)
    assert bandpass(torch.rand(2, points)).shape == (2, bandpass.size)


def test_the_filter_ignores_a_slope():
    assert BandPass(500, 2.0).shifted(torch.linspace(0, 1, 500)[None])[..., 10:-10].abs().max() < 1e-4


@pytest.mark.parametrize("overlap", [0, 1, 100])
def test_the_series_inverts_even_near_copies(overlap):
    rows = torch.nn.functional.normalize(torch.tensor(np.random.default_rng(0).normal(size=(7, 50))).float() + overlap)
    wanted = torch.linalg.inv(rows @ rows.T + 0.01 * torch.eye(7))
    assert (ridge_inverse(rows @ rows.T, 0.01) - wanted).norm() < 0.05 * wanted.norm()


def test_nnls_comes_near_scipys():
    random = np.random.default_rng(0)
    references = torch.nn.functional.normalize(torch.tensor(random.random((8, 60))).float())
    y = references[0] + 0.5 * references[3] - 0.3 * references[5]
    gram, products = references @ references.T, (references @ y)[None, None]
    for each in (gram, gram[None]):
        np.testing.assert_allclose(nnls(each, products)[0, 0], exact_nnls(references.T, y)[0], atol=0.03)
