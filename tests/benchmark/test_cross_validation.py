"""A user's task with `folds`."""

import csv
import json

import numpy as np
import pytest
from benchmark_data import simulate

from ramankit.errors import RamanError
from ramankit.infer.benchmark.results import read_results
from ramankit.spectra import Spectra, write
from ramankit.train.benchmark.data import TaskData
from ramankit.train.benchmark.tasks import load_task
from ramankit.train.commands import main as raman_train

AXIS = np.linspace(400, 1100, 96)


def study(folder, keys="folds = 3", patients=12):
    """Each patient has bands of their own, and a label that has nothing to do with them. Row 0 is to be ignored."""
    people = [0, *list(range(patients)) * 5]
    labels = ["blank", *(["well", "ill"][person % 2] for person in people[1:])]
    write(folder / "study.csv", Spectra(AXIS, simulate(AXIS, people), labels, [f"p{person}" for person in people]))
    (folder / "study.toml").write_text(f'train = "study.csv"\npoints = 96\nignore = "blank"\n{keys}')
    return folder / "study.toml"


def load(task):
    return TaskData(load_task(str(task)), None, task.parent, 0)


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_every_spectrum_is_answered_once_by_a_model_that_never_saw_its_group(
    tmp_path, run_benchmark, trained, infer, capfd
):
    options = [tmp_path / "out", "--tasks", study(tmp_path), "--recipe", "robust", "--models", "linear", "plsda"]
    rows = run_benchmark(*options)
    printed = capfd.readouterr().out
    assert [(row["subset"], row["model"], row["spectra"]) for row in rows] == [
        ("cross_validation", model, "60") for model in ("linear", "plsda")
    ]
    for row, pooled in zip(rows, read_results(tmp_path / "out")[0].pooled, strict=True):
        answers = rows_of(tmp_path / "out" / row["file"])
        assert [(a["index"], a["group"]) for a in answers] == [(str(n + 1), f"p{n % 12}") for n in range(60)]
        assert np.mean([int(answer["right"]) for answer in answers]) == float(row["accuracy"])
        assert len(rows_of((tmp_path / "out" / row["file"]).with_suffix(".groups.csv"))) == 12
        assert pooled.scores["accuracy_interval"][0] < 0.5  # A leak would give 100%.
    assert "3-fold cross-validation" in printed and "60 spectra in 12 groups" in printed and "specificity" in printed
    assert 'alt="ROC curves"' in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    assert infer("evaluate", tmp_path / "out")[:2] == (0, printed)
    rebuilt = json.loads(infer("evaluate", tmp_path / "out", "--format", "json")[1])["cross_validation"]
    assert [each["per_class_by_group"]["ill"]["support"] for each in rebuilt] == [6, 6]
    trained.clear()
    assert run_benchmark(*options) == rows and not trained


def test_fewer_folds_leave_nothing_of_the_earlier_ones(tmp_path, run_benchmark):
    run_benchmark(tmp_path / "out", "--tasks", study(tmp_path), "--models", "plsda")
    rows = run_benchmark(tmp_path / "out", "--tasks", study(tmp_path, "folds = 2\n[subsets.test]"), "--models", "svc")
    assert [(row["subset"], row["model"]) for row in rows] == [("test", "svc"), ("cross_validation", "svc")]
    assert sum(int(row["spectra"]) for row in rows) == 60
    assert [task.name for task in read_results(tmp_path / "out")] == ["study", "study, fold 1", "study, fold 2"]
    assert not list((tmp_path / "out").glob("study/plsda/*"))


def test_with_more_folds_than_groups_each_is_left_out_in_turn(tmp_path):
    folds = load(study(tmp_path, "folds = 50", patients=6)).folds(0)
    assert sorted(tuple(set(fold.test.groups)) for fold in folds) == [(f"p{n}",) for n in range(6)]
    assert all(set(fold.test.groups).isdisjoint(fold.pools.stages[0].named_groups()) for fold in folds)


@pytest.mark.parametrize(
    ("keys", "patients", "cause"),
    [("folds = 3", 3, "there is one of ill"), ('folds = 3\nfinetune = "study.csv"', 6, "both trained on and scored")],
)
def test_what_cannot_be_scored_independently_is_refused(tmp_path, keys, patients, cause):
    with pytest.raises(RamanError, match=cause):
        load(study(tmp_path, keys, patients)).folds(0)


def test_training_writes_its_own_out_of_fold_answers(tmp_path, capfd):
    people = list(range(12)) * 5
    write(tmp_path / "s.csv", Spectra(AXIS, simulate(AXIS, people), [n % 2 for n in people], [f"p{n}" for n in people]))
    arguments = [tmp_path / "s.csv", "-o", tmp_path / "m.onnx", "--model", "linear", "--answers", tmp_path / "a.csv"]
    assert raman_train(list(map(str, arguments))) == 0
    assert sorted((int(row["index"]), row["group"]) for row in rows_of(tmp_path / "a.csv")) == [
        (row, f"p{person}") for row, person in enumerate(people)
    ]
    assert len(rows_of(tmp_path / "a.groups.csv")) == 12
    assert "nothing was learned" in capfd.readouterr().err
