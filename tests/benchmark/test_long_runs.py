"""Resuming, changes, failures and Ray."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from benchmark_data import write_table, write_task
from filelock import FileLock

from ramankit.infer.benchmark.results import read_results

ROOT = Path(__file__).parents[2]
OWN = "examples.own_network:SmallCNN"
COMMAND = [sys.executable, "-c", "import sys; from ramankit.train.commands import main; sys.exit(main())", "benchmark"]
FRAGILE = """
import os
from torch import nn

class Net(nn.Linear):
    def forward(self, spectra):
        if len(spectra) > 32 and os.environ.get("SMALL_MEMORY"):
            raise MemoryError("the batch is too large")
        return super().forward(spectra)
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, run_benchmark):
    """The options, folder and rows of a run that nothing disturbed."""
    root = tmp_path_factory.mktemp("unbroken")
    options = ["--tasks", str(write_task(root)), "--models", "ramannet", OWN, "svc"]
    options += ["--epochs", "2", "--batch-size", "8", "--runs", "2"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(ROOT)
        return options, root / "out", run_benchmark(root / "out", *options)


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken[1], tmp_path / "copy")


def untimed(rows):
    return [{name: cell for name, cell in row.items() if "seconds" not in name} for row in rows]


def curves(folder):
    results = read_results(folder)[0].results
    return [[epoch["loss"] for epoch in result.history] for result in results]


def test_later_runs_repeat_the_best_point_on_another_split(unbroken):
    first, second, own, *_ = read_results(unbroken[1])[0].results
    assert first.point == second.point == max(first.search, key=lambda entry: entry[1])[0]
    assert (first.run, second.run, len(second.search)) == (1, 2, 1)
    assert first.history != second.history
    assert (own.model, own.cost.parameters) == (OWN, 80 + 1168 + 771)
    assert own.cost.latency_ms > 0


def test_only_the_winners_keep_files(unbroken):
    _, folder, rows = unbroken
    for suffix in (".onnx", ".pt", ".classes.json"):
        assert set(folder.rglob(f"*{suffix}")) == {(folder / row["file"]).with_suffix(suffix) for row in rows}


def test_a_second_call_trains_nothing(unbroken, copy, run_benchmark, trained):
    assert run_benchmark(copy, *unbroken[0]) == unbroken[2]
    assert trained == []


def test_killed_runs_resume_to_the_same_scores(unbroken, tmp_path, run_benchmark, trained):
    options, folder, rows = unbroken
    out = tmp_path / "out"
    finished = {}
    for moment in ("*/ramannet/run1-*.pt", "*/examples*/*.classes.json", "*/ramannet/run2-*.json"):
        with subprocess.Popen([*COMMAND, "--out", out, "--threads", "1", *options], cwd=ROOT) as process:
            while not any(out.glob(moment)):
                assert process.poll() is None
                time.sleep(0.002)
            process.kill()
        assert process.returncode != 0
        finished = {path: path.read_bytes() for path in out.rglob("run?-????????????.json")} | finished
    assert untimed(run_benchmark(out, *options)) == untimed(rows)
    assert curves(out) == curves(folder)
    assert {trial.run for trial in trained} == {2}
    assert all(path.read_bytes() == record for path, record in finished.items())
    assert {path.relative_to(out) for path in out.rglob("*")} == {
        path.relative_to(folder) for path in folder.rglob("*")
    }


@pytest.mark.skipif(os.cpu_count() < 2, reason="two workers need two cores")
def test_a_local_ray_cluster_gives_the_same_scores(unbroken, tmp_path, run_benchmark, trained):
    pytest.importorskip("ray")
    options, folder, rows = unbroken
    command = [*COMMAND, "--out", tmp_path / "out", "--threads", "1", "--ray", "local", *options]
    with tempfile.TemporaryDirectory() as home:  # Short, since Ray keeps sockets there.
        environment = os.environ | {"HOME": home, "RAY_TMPDIR": home}
        ran = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=300)
        assert ran.returncode == 0, ran.stderr
        logs = Path(home, "ray", "session_latest", "logs")
        assert "127.0.0.1" in (logs / "raylet.out").read_text()
        assert not (logs / "dashboard.log").exists(), "that server would query the clouds' metadata services"
    assert "trials at once" in ran.stderr
    spread = run_benchmark(tmp_path / "out", *options)
    assert trained == []
    assert untimed(spread) == untimed(rows)
    assert curves(tmp_path / "out") == curves(folder)


def test_changed_data_or_settings_reuse_nothing_stale_and_lose_nothing(tmp_path, run_benchmark, trained):
    out = tmp_path / "out"
    options = ["--tasks", write_task(tmp_path), "--batch-size", 8, "--lr", 1e-3, "--models", "ramannet"]
    first, _ = run_benchmark(out, *options, "svc", "--epochs", 1)
    trained.clear()

    (longer,) = run_benchmark(out, *options, "--epochs", 2)
    assert (len(trained), len(list(out.glob("*/ramannet/*.pt")))) == (1, 1)
    assert longer["file"] != first["file"]
    assert run_benchmark(out, *options, "--epochs", 1) == [first]
    assert len(trained) == 1

    write_table(tmp_path / "test.csv", each=7, seed=2)
    (rescored,) = run_benchmark(out, *options, "--epochs", 1)
    assert (rescored["file"], rescored["spectra"], len(trained)) == (first["file"], "21", 1)
    assert sum(map(sum, read_results(out)[0].results[0].scores["later"].confusion)) == 21
    assert len(list(out.glob("mine/*.h5"))) == 1

    write_table(tmp_path / "train.csv", seed=3)
    run_benchmark(out, *options, "--epochs", 1)
    assert len(trained) == 2


def test_a_failed_trial_ends_nothing_and_is_tried_again(tmp_path, run_benchmark, trained, monkeypatch, capsys):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("SMALL_MEMORY", "1")
    options = [tmp_path / "out", "--tasks", write_task(tmp_path), "--models", "fragile:Net", "svc", "--lr", 1e-5]
    options += ["--epochs", 1]
    rows = run_benchmark(*options, status=1)
    assert [(row["model"], row["batch_size"]) for row in rows] == [("fragile:Net", "32"), ("svc", "")]
    assert "batch_size 128, lr 1e-05: failed: MemoryError: the batch is too large" in capsys.readouterr().err

    monkeypatch.delenv("SMALL_MEMORY")
    trained.clear()
    run_benchmark(*options)
    assert [trial.point["batch_size"] for trial in trained] == [128, 512]

    (tmp_path / "fragile.py").write_text(FRAGILE + "# edited\n")
    trained.clear()
    run_benchmark(*options)
    assert len(trained) == 3


def test_a_folder_in_use_or_of_other_results_is_left_alone(unbroken, copy, tmp_path, run_benchmark, capsys):
    with FileLock(copy / ".lock"):
        run_benchmark(copy, *unbroken[0], status=2)
    assert "another benchmark is running" in capsys.readouterr().err
    (tmp_path / "results.csv").write_text("mine\n1\n")
    assert run_benchmark(tmp_path, *unbroken[0], status=2) == [{"mine": "1"}]


@pytest.mark.parametrize(
    ("options", "cause"),
    [([], "need --data"), (["--tasks", "mlrodd"], "mlrodd"), (["--data", ".", "--models", "resnet"], "resnet")],
)
def test_wrong_usage_writes_nothing(tmp_path, run_benchmark, capsys, options, cause):
    run_benchmark(tmp_path / "out", *options, status=2)
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
