"""What differs on an instrument's computer. `.ci/windows` runs this under Wine; Linux imitates a code page."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from embedding import EXAMPLES

from ramankit.spectra import read, write
from ramankit.train.simulation import simulate_polymers

LABELS = ["Polyéthylène", "聚丙烯", "β-PS"]  # Code page 1252 has only the first.
COMMAND = ["-c", "import sys; from ramankit.infer.commands import main; sys.exit(main())"]
MODEL = ["--model", "modèle 模型.onnx"]
SPECTRA = simulate_polymers(1, 1, ["PE", "PP", "PS"])


@pytest.fixture
def folder(tmp_path):
    """A model and one spectrum of each class, all under names that the code page cannot spell."""
    folder = tmp_path / "Messung März 光谱"
    for label, row in zip(LABELS, SPECTRA.intensities, strict=True):
        (folder / "données" / label).mkdir(parents=True)
        text = "".join(f"{shift}\t{value}\r\n" for shift, value in zip(SPECTRA.axis, row, strict=True))
        (folder / "données" / label / "Probe [1] 50%ü.txt").write_bytes(text.encode())
    model = onnx.load(Path(__file__).parents[1] / "export/stored/paper.1.onnx")
    for entry in model.metadata_props:
        entry.value = {"classes": json.dumps(LABELS), "simulated": "false"}.get(entry.key, entry.value)
    onnx.save(model, folder / MODEL[1])
    return folder


def python(folder, *arguments, stdin=b""):
    legacy = {} if os.name == "nt" else {"PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, cwd=folder, env=os.environ | legacy, timeout=300)


def answers(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.decode().splitlines()]


def test_wildcards_and_names_beyond_the_code_page(folder):
    found = answers(python(folder, *COMMAND, str(Path("données/*/*.txt")), *MODEL, "--format", "jsonl"))
    assert {Path(answer["source"]).parent.name: answer["best_match"] for answer in found} == dict(
        zip(LABELS, LABELS, strict=True)
    )


def test_folders_name_the_classes(folder):
    done = python(folder, *COMMAND, "evaluate", "données", *MODEL, "--format", "json", "--report", "报告.html")
    assert json.loads(done.stdout.decode())["accuracy"] == 1, done.stderr
    assert LABELS[1] in (folder / "报告.html").read_text("utf-8")


def test_results_are_utf_8_with_one_line_end_a_row(folder):
    printed = python(folder, *COMMAND, "données", *MODEL, "--format", "csv").stdout
    assert python(folder, *COMMAND, "données", *MODEL, "-o", "结果.csv", "--plot", "图.png").returncode == 0
    for data in (printed, (folder / "结果.csv").read_bytes()):
        assert data.count(b"\n") == 4 and b"\r\r" not in data
        assert {row["best_match"] for row in csv.DictReader(data.decode("utf-8-sig").splitlines())} == set(LABELS)
    assert (folder / "图.png").stat().st_size > 0


@pytest.mark.parametrize("name", ["光谱.csv", "光谱.csv.gz", "光谱.h5"])
def test_converted_files_read_back(folder, name):
    write(folder / name, read(folder / "données"))
    assert set(read(folder / name).labels) == set(LABELS)


def test_vendor_files_are_read_under_any_name(shared, folder):
    by_suffix = {path.suffix.lower(): path for path in sorted((shared / "instrument_files").glob("*/*"), reverse=True)}
    for suffix in (".wdf", ".spc", ".spa", ".mat", ".0"):
        shutil.copyfile(by_suffix[suffix], copy := folder / f"样品{suffix}")
        np.testing.assert_array_equal(read(copy).intensities, read(by_suffix[suffix]).intensities)
        copy.unlink()  # Windows refuses this if a reader has left the file open.


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_standard_input(folder, encoding):
    rows = [["name", *SPECTRA.axis], *(["Küvette grün", *row] for row in SPECTRA.intensities)]
    text = "".join(",".join(map(str, row)) + "\r\n" for row in rows)
    found = answers(python(folder, *COMMAND, "-", *MODEL, "--format", "jsonl", stdin=text.encode(encoding)))
    assert [(answer["name"], answer["best_match"]) for answer in found] == [("Küvette grün", name) for name in LABELS]


def test_a_closed_pipe_ends_the_command_quietly(folder):
    write(folder / "many.csv", SPECTRA[np.zeros(2000, int)])
    command = [sys.executable, *COMMAND, "many.csv", *MODEL, "--format", "jsonl"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait(300)) == (b"", 141)


@pytest.mark.skipif(os.name != "nt", reason="only Windows locks an open file")
def test_results_survive_an_output_that_is_open_elsewhere(folder):
    (folder / "results.csv").write_text("old")
    with (folder / "results.csv").open():
        done = python(folder, *COMMAND, "données", *MODEL, "-o", "results.csv")
    assert done.returncode != 0 and b"results.csv" in done.stderr and b"Traceback" not in done.stderr
    assert (folder / "results.csv").read_text() == "old"
    for kept in set(folder.glob("*.csv")) - {folder / "results.csv"}:  # Unless it refused before doing any work
        assert kept.name.encode() in done.stderr and LABELS[1] in kept.read_text("utf-8")


def test_the_python_example(folder):
    done = python(folder, EXAMPLES / "python/classify.py", MODEL[1], Path("données", LABELS[1], "Probe [1] 50%ü.txt"))
    assert done.returncode == 0 and LABELS[1] in done.stdout.decode(), done.stderr
