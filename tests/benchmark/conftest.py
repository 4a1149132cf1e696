import csv

import pytest
import torch

from ramankit.train.benchmark import workers
from ramankit.train.commands import main


@pytest.fixture(autouse=True)
def _restore_threads():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def run_benchmark():
    """Runs the command on one thread, and returns the rows of results.csv."""

    def run(out, *arguments, status=0):
        assert main(["benchmark", "--out", str(out), "--threads", "1", *map(str, arguments)]) == status
        if (out / "results.csv").exists():
            return list(csv.DictReader((out / "results.csv").read_text("utf-8").splitlines()))
        return None

    return run


@pytest.fixture
def trained(monkeypatch):
    """The trials that this process has executed."""
    trials, execute = [], workers.execute
    monkeypatch.setattr(workers, "execute", lambda trial, *rest: trials.append(trial) or execute(trial, *rest))
    return trials
