import io
import logging
import sys
import time

import pytest

from ramankit.train import RamanClassifier, progress
from ramankit.train.simulation import simulate_polymers


class Terminal(io.StringIO):
    def isatty(self):
        return True


def wait_for(text, stream):
    deadline = time.monotonic() + 60
    while text not in stream.getvalue() and time.monotonic() < deadline:
        time.sleep(0.005)
    assert text in stream.getvalue()


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(progress, "LINE_SECONDS", 0.01)
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 0.01)


@pytest.mark.parametrize("finetune", [False, True])
@pytest.mark.parametrize("choices", [{}, {"recipe": "paper", "model": "linear", "batch_size": 8}], ids=str)
def test_one_bar_runs_forward_through_the_whole_job(choices, finetune, monkeypatch):
    jobs, places, reached = set(), [], progress.reached

    def record(*arguments):
        reached(*arguments)
        jobs.add(id(progress._job.get()))
        places.append(progress._job.get().done)

    monkeypatch.setattr(progress, "reached", record)
    spectra = [simulate_polymers(12, seed, ["PE", "PP", "PS"]) for seed in range(1 + finetune)]
    RamanClassifier(epochs=1, mixtures=False, verbose=True, **choices).fit(spectra[0], finetune=spectra[1:])
    assert len(jobs) == 1
    assert places == sorted(set(places))
    assert places[0] < 0.2
    assert 0.85 < places[-1] < 1


def test_a_log_gets_lines_with_the_time_left(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with progress.shown(True), progress.part(0.5, "fold 1 of 2"):
        progress.reached(0.5)
        wait_for("fold 1 of 2: 25% of the job", sys.stderr)
    assert sys.stderr.getvalue().endswith(" left\n")
    assert "\r" not in sys.stderr.getvalue()


def test_a_message_does_not_land_in_the_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    log, handler = logging.getLogger("ramankit"), logging.StreamHandler()
    monkeypatch.setattr(log, "handlers", [handler])
    with progress.shown(True):
        progress.reached(0.5)
        wait_for("50%|", sys.stderr)
        monkeypatch.setattr(progress, "REDRAW_SECONDS", 600)
        time.sleep(0.1)
        log.warning("mind this")
    assert " \rmind this\n" in sys.stderr.getvalue()
    assert not handler.filters


def test_the_estimator_is_silent_unless_verbose(capsys):
    RamanClassifier(recipe="paper", model="linear", epochs=2).fit(simulate_polymers(12, materials=["PE", "PP"]))
    assert capsys.readouterr() == ("", "")
