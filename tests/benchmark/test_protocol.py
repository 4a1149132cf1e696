"""The rules of the search, and the paper's four tasks through the command."""

import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from benchmark_data import write_api, write_bacteria, write_mlrod

from ramankit.export import Checkpoint
from ramankit.infer import Classifier
from ramankit.infer.benchmark.published import published_scores
from ramankit.infer.benchmark.results import read_results
from ramankit.infer.commands import main as infer
from ramankit.train.benchmark.experiment import Experiment
from ramankit.train.benchmark.tasks import PAPER_TASKS, load_task
from ramankit.train.benchmark.trials import Outcome, Record
from ramankit.train.commands.benchmark import MODELS
from ramankit.train.settings import Settings

API = load_task("api")


@pytest.fixture
def experiment(tmp_path):
    return Experiment([API], [], Settings(recipe="paper"), tmp_path)


def start(experiment):
    return experiment.search(API, "data", "sanet", 1, experiment.grid(API, "sanet"))


def finish(search, index, accuracy):
    trial = search.points[index]
    search.enter(trial, Outcome(Record(trial.point, "float32", accuracy, 1.0, []), b"weights"))


def test_the_grids(experiment):
    def points(experiment, model):
        return [tuple(point.values()) for point in experiment.grid(API, model)]

    assert points(experiment, "sanet") == [(size, lr) for size in (32, 128, 512) for lr in (1e-3, 1e-4, 1e-5)]
    assert points(experiment, "svc") == [(c, kernel) for c in (0.1, 1, 10) for kernel in ("linear", "rbf", "sigmoid")]
    assert points(experiment, "forest") == [(trees, depth) for trees in (100, 300, 500) for depth in ("none", 10, 20)]
    fixed = replace(experiment, settings=replace(experiment.settings, lr=0.5))
    assert points(fixed, "sanet") == [(32, 0.5), (128, 0.5), (512, 0.5)]
    assert points(replace(experiment, published_grid=True), "transformer") == [(512, 1e-5)]


@pytest.mark.parametrize("task", [load_task(name) for name in PAPER_TASKS], ids=PAPER_TASKS)
def test_each_published_point_lies_on_its_grid(experiment, task):
    for model in MODELS:
        (point,) = replace(experiment, published_grid=True).grid(task, model)
        assert point in experiment.grid(task, model)


def test_the_first_to_reach_a_score_keeps_it_and_alone_keeps_its_checkpoint(experiment):
    search = start(experiment)
    for index, accuracy in ((0, 0.5), (5, 0.9), (2, 0.9), (7, 0.9)):
        finish(search, index, accuracy)
    resumed = start(experiment)
    assert resumed.best == search.points[2]
    assert list(experiment.out.rglob("*.pt")) == [resumed.best.checkpoint]
    assert resumed.pending() == [search.points[index] for index in (1, 3, 4, 6, 8)]


def test_points_after_a_perfect_score_are_not_tried(experiment):
    search = start(experiment)
    finish(search, 1, 1.0)
    assert search.pending() == search.points[:1]


def test_a_beaten_point_is_trained_again_only_if_it_is_wanted_alone(experiment):
    search = start(experiment)
    finish(search, 0, 0.5)
    narrow = replace(experiment, published_grid=True)
    assert start(narrow).pending() == []
    finish(search, 1, 0.6)
    assert start(narrow).pending() == search.points[:1]


@pytest.mark.parametrize("change", [{"seed": 1}, {"epochs": 3}, {"precision": "bfloat16"}, {"recipe": "robust"}])
def test_other_settings_never_share_a_trial(experiment, change):
    changed = replace(experiment, settings=replace(experiment.settings, **change))
    point = [{"batch_size": 32, "lr": 1e-3}]
    assert len({each.search(API, "data", "sanet", 1, point).points[0].stem for each in (experiment, changed)}) == 2


@pytest.fixture(scope="module")
def finished(tmp_path_factory, run_benchmark):
    """A results folder of all four tasks, whose data is gone."""
    root = tmp_path_factory.mktemp("paper")
    for write in (write_mlrod, write_bacteria, write_api):
        write(root / "data" / write.__name__)
    options = ("--data", root / "data", "--epochs", 1, "--published-grid")
    run_benchmark(root / "first", *options, "--models", "ramannet,svc")
    run_benchmark(root / "first", *options, "--models", "forest", "--tasks", "api")
    shutil.rmtree(root / "data")
    shutil.rmtree(root / "first" / ".cache")
    return (root / "first").rename(root / "moved")


def recorded(folder):
    rows = csv.DictReader((folder / "results.csv").read_text("utf-8").splitlines())
    return {(row["task"], row["subset"], row["model"]): row for row in rows}


def test_there_is_a_row_for_each_published_one(finished):
    rows = recorded(finished)
    expected = {key for key in published_scores() if key[2] in ("ramannet", "svc") or key[::2] == ("api", "forest")}
    assert {key for key in rows if key[1] != "gabbro_50_relabelled"} == expected
    assert "31_compounds" in (finished / "report.html").read_text("utf-8")
    row = rows["bacteria-30", "test", "ramannet"]
    assert (row["run"], row["batch_size"], row["lr"], row["precision"]) == ("1", "32", "0.001", "float32")
    assert float(rows["bacteria-30", "test", "svc"]["accuracy"]) > 0.95
    assert float(rows["api", "32_labels", "svc"]["accuracy"]) < 0.9
    assert float(rows["api", "31_compounds", "svc"]["accuracy"]) == 1


def test_on_bacteria_networks_fine_tune_and_baselines_see_the_second_set_alone(finished):
    network, svc = next(task for task in read_results(finished) if task.name == "bacteria-30").results
    assert [epoch["stage"] for epoch in network.history] == [0, 1]
    assert network.validation_accuracy == pytest.approx(network.history[-1]["validation_accuracy"])
    assert Checkpoint.load((finished / network.file).with_suffix(".pt")).config["descending"]
    assert [Classifier(finished / each.file).card.training["spectra"] for each in (network, svc)] == [240, 120]


def test_the_scores_are_rebuilt_without_pytorch(finished):
    script = "import sys; sys.modules['torch'] = None; from ramankit.infer.commands import main; sys.exit(main())"
    command = [sys.executable, "-c", script, "evaluate", finished, "--format", "json", "--threads", "1"]
    rebuilt = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {
        (row["task"], row["subset"], row["model"]): (row["accuracy"], row["macro_f1"]) for row in rebuilt["scores"]
    } == {key: (float(row["accuracy"]), float(row["macro_f1"])) for key, row in recorded(finished).items()}
    assert len(rebuilt["sizes"]) == 9


def test_rebuilt_tables_come_from_the_files(finished, tmp_path, capsys):
    folder = shutil.copytree(finished, tmp_path / "copy")
    isolates, treatments = (next((folder / task / "svc").glob("*.onnx")) for task in ("bacteria-30", "bacteria-8"))
    treatments.replace(isolates)
    assert infer(["evaluate", str(folder), "--threads", "1"]) == 1
    out, err = capsys.readouterr()
    assert f"{treatments}: no such model file" in err
    assert "scores 0.0000 here" in err
    assert all(f"Table {number}" in out for number in (1, 3, 4, 5))
    assert "83.67%  84.06% ± 0.76%" in out
    assert "differs from the published set" in out


@pytest.mark.parametrize(("index", "cause"), [('{"format": 99}', "format 99"), ("[", "damaged"), ("[1]", "damaged")])
def test_a_foreign_index_is_refused(tmp_path, capsys, index, cause):
    (tmp_path / "results.json").write_text(index)
    assert infer(["evaluate", str(tmp_path)]) == 1
    assert cause in capsys.readouterr().err
