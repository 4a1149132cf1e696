"""A user's description of a task."""

from pathlib import Path

import numpy as np
import pytest
from benchmark_data import write_table, write_task

from ramankit.errors import RamanError
from ramankit.train.benchmark.data import TaskData
from ramankit.train.benchmark.tasks import load_task
from ramankit.train.splitting import split

EXAMPLES = Path(__file__).parents[2] / "examples" / "tasks"


@pytest.fixture
def load(tmp_path):
    def load(text, data=None):
        (tmp_path / "mine.toml").write_text(text, "utf-8-sig")
        return TaskData(load_task(str(tmp_path / "mine.toml")), data, tmp_path / "cache", 0)

    write_task(tmp_path)
    return load


def test_without_test_files_whole_groups_are_held_out(load, tmp_path):
    write_table(tmp_path / "days.csv", each=20, groups=10)
    task = load('train = "days.csv"\nrange = [1000, 500]\npoints = 300')
    (pool,) = task.pools.stages
    np.testing.assert_array_equal(pool.axis, np.linspace(500, 1000, 300))
    assert (len(pool), len(task.subset("test")), len(set(pool.groups))) == (48, 12, 8)
    train, validation = split(*task.pools.split(0), 0)
    assert set(train.groups).isdisjoint(validation.groups)
    with pytest.raises(RamanError, match="per_class would split groups"):
        load('train = "days.csv"\nper_class = 2')


def test_labels_can_be_ignored_and_renamed_in_any_case(load):
    task = load('train = "train.csv"\nignore = "c"\nrelabel = { b = "Z" }\n[subsets.x]\nfiles = ["tes*.csv"]')
    assert task.pools.stages[0].classes == ("A", "Z")
    assert sorted(task.subset("x").labels) == ["A"] * 20 + ["Z"] * 20


def test_the_data_folder_comes_before_the_descriptions_own(load, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    write_table(tmp_path / "elsewhere" / "train.csv", each=7)
    task = load('train = "train.csv"\n[subsets.x]\nfiles = "test.csv"', tmp_path / "elsewhere")
    assert (task.pools.size, len(task.subset("x"))) == (21, 60)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("train = train.csv", "not valid TOML.*line 1"),
        ('trian = "train.csv"', "trian: unknown key"),
        ('train = "train.csv"\n[read]\nlazer = 785', "lazer"),
        ('train = "train.csv"\npoints = 0', "points"),
        ('train = "train.csv"\nrange = [5, 5]', "two different shifts"),
        ('train = "train.csv"\nname = "API"', "name of a task in the paper"),
        ('train = "absent.csv"', "found no absent.csv"),
        ('train = "*.csv"\n[subsets.x]\nfiles = "test.csv"', "test.csv: is both trained on and in the subset x"),
        ('train = "train.csv"\nignore = ["A", "B", "C"]', "every spectrum"),
        ('train = "train.csv"\nignore = ["A", "B"]', "two classes"),
    ],
)
def test_a_fault_is_named(load, text, cause):
    with pytest.raises(RamanError, match=cause):
        load(text)


@pytest.mark.parametrize(
    ("name", "classes", "stages", "scored"),
    [("polymers", 5, 1, [310, 336, 281, 37]), ("minerals", 10, 1, [201]), ("melanoma", 12, 2, [572])],
)
def test_the_examples_describe_the_real_sets(shared, tmp_path, name, classes, stages, scored):
    task = TaskData(load_task(str(EXAMPLES / f"{name}.toml")), shared / "data", tmp_path, 0)
    assert [len(pool.classes) for pool in task.pools.stages] == [classes] * stages
    assert [len(task.subset(subset)) for subset in task.task.subsets] == scored
