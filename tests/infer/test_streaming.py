"""`raman-infer -` as one end of an acquisition loop."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from threading import Timer

import numpy as np
import pytest
from embedding import measured, trained

from ramankit.export import export
from ramankit.infer import Classifier
from ramankit.spectra import Spectra

AXIS = np.linspace(150, 3300, 1200)
ROWS = measured(AXIS, per_class=1)
COMMAND = [sys.executable, "-c", "import sys; from ramankit.infer.commands import main; sys.exit(main())"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and pipes")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    export(trained(), path := tmp_path_factory.mktemp("streaming") / "model.onnx")
    return path


@contextmanager
def started(model, *options):
    """The command, after the line of shifts. One that waits for more input than it needs is killed."""
    command = [*COMMAND, "-", "--model", model, "--threads", "1", *options]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=buffered, bufsize=0, **pipes) as process:
        watchdog = Timer(60, process.kill)
        watchdog.start()
        try:
            send(process, AXIS)
            yield process
        finally:
            watchdog.cancel()
            process.kill()


def send(process, values):
    process.stdin.write(",".join(map(str, values)).encode() + b"\n")


@pytest.mark.parametrize("style", ["jsonl", "csv", "table"])
def test_each_row_is_answered_before_the_next_is_sent(model, style):
    expected = Classifier(model, threads=1).predict(Spectra(AXIS, ROWS))
    with started(model, "--format", style) as process:
        for row, prediction in zip(ROWS, expected, strict=True):
            send(process, row)
            if style != "jsonl" and prediction.index == 0:
                assert b"best_match" in process.stdout.readline()
            answer = process.stdout.readline().decode()
            assert prediction.status in answer and prediction.best_match[:2] in answer
        process.stdin.close()
        assert (process.stdout.read(), process.wait()) == (b"", 0)


def test_a_bad_row_is_answered_and_the_loop_goes_on(model):
    with started(model, "--format", "jsonl") as process:
        good = ROWS[1]
        (expected,) = Classifier(model, threads=1).predict(Spectra(AXIS, good))
        assert expected.status != "invalid"
        for index, row in enumerate([good, [600] * len(AXIS), good[:500], ["error"], [*good, 1, 2], good]):
            send(process, row)
            status = "invalid" if 0 < index < 5 else expected.status
            assert f'"index": {index}, "status": "{status}"' in process.stdout.readline().decode()
        process.stdin.close()
        assert process.wait() == 1


@posix_only
def test_a_closed_pipe_ends_it_quietly(model):
    with started(model, "--format", "jsonl") as process:
        send(process, ROWS[0])
        assert process.stdout.readline()
        process.stdout.close()
        with suppress(BrokenPipeError):
            send(process, ROWS[1])
        assert (process.wait(), process.stderr.read()) == (141, b"")


@posix_only
def test_ctrl_c_ends_it_quietly(model):
    # A shell starts background jobs with the signal ignored, which a child would inherit.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with started(model, "--format", "jsonl") as process:
            send(process, ROWS[0])
            assert process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert (process.wait(), process.stderr.read()) == (130, b"")
    finally:
        signal.signal(signal.SIGINT, previous)
