import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ramankit.train.data import Labelled
from ramankit.train.splitting import assign_folds, single_group_classes, split


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 6)), min_size=1, max_size=40), st.integers(0, 9))
def test_groups_stay_whole_and_every_class_is_learnt(pairs, seed):
    targets, groups = np.array(pairs).T
    folds = assign_folds(targets, groups, 3, seed)
    whole = (groups >= 0) & ~np.isin(targets, single_group_classes(targets, groups))
    assert all(len(set(folds[whole & (groups == group)])) <= 1 for group in set(groups))
    assert all(set(targets[folds != fold]) == set(targets) for fold in range(3))


def test_without_groups_a_fifth_of_each_class_is_held_out():
    targets = np.repeat([0, 1, 2], [100, 50, 10])
    data = Labelled(np.arange(20.0), ("a", "b", "c"), np.random.default_rng(0).random((160, 20)), targets)
    first, second = (split(data, seed)[1] for seed in (0, 1))
    assert np.bincount(first.targets).tolist() == [20, 10, 2]
    assert not np.array_equal(first.intensities, second.intensities)


def test_a_class_in_a_single_group_is_still_validated():
    targets, groups = np.repeat([0, 0, 1], 6), np.repeat([0, 1, 2], 6)
    folds = assign_folds(targets, groups, 3, 0)
    assert set(folds[targets == 1]) == {0, 1, 2}
