"""What the three commands share: spellings, exit statuses, help and completion."""

import shutil
import subprocess
import sys
from importlib import import_module

import pytest

from ramankit import __version__
from ramankit.infer.cli.program import extra_with
from ramankit.train.commands import benchmark

PROGRAMS = {
    "raman-train": ("ramankit.train.commands", ["benchmark", "demo", "fetch"]),
    "raman-export": ("ramankit.export.command", []),
    "raman-infer": ("ramankit.infer.commands", ["convert", "evaluate", "inspect", "profile"]),
}


def main(line):
    program, *arguments = line.split()
    return import_module(PROGRAMS[program][0]).main(arguments)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize("program", PROGRAMS)
def test_help_names_the_subcommands_and_imports_nothing_heavy(program):
    module, subcommands = PROGRAMS[program]
    done = python(f"""
import sys
from {module} import main
assert not any(main([*first, "--help"]) for first in [[], *([name] for name in {subcommands})])
sys.exit(" ".join({{"numpy", "torch", "onnxruntime", "argparse"}} & set(sys.modules)) or 0)""")
    assert (done.returncode, done.stderr) == (0, "")
    _, first, *others = done.stdout.split("Usage:")
    assert len(others) == len(subcommands)
    assert all(f"{program} {name} " in first for name in subcommands)


@pytest.mark.parametrize("start", [*PROGRAMS, "raman-infer evaluate", "raman-train fetch"])
def test_short_help_and_version(start, capsys):
    assert main(f"{start} --version") == 0
    assert capsys.readouterr().out == f"ramankit {__version__}\n"
    assert main(f"{start} -h") == 0
    assert capsys.readouterr().out.startswith(f"Usage: {start} ")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("raman-infer", "FILE"),
        ("raman-infer a.csv", "--model"),
        ("raman-infer a.csv --model m --treads 2", "--threads"),
        ("raman-infer a.csv --model m --threshold nan", "not a positive number"),
        ("raman-infer a.csv --model m --threads 0", "not a positive whole number"),
        ("raman-infer inspect a b\x1b[2J", r"b\x1b[2J"),
        ("raman-train a.csv --recipe best", "robust"),
        ("raman-train fetch everything", "mlrod"),
        ("raman-export a.pt", "--output"),
    ],
)
def test_wrong_usage_is_status_2(line, cause, capsys):
    assert main(line) == 2
    out, err = capsys.readouterr()
    assert not out and cause in err.splitlines()[-1] and "\x1b" not in err


def test_options_may_stand_before_between_and_after_files(model, samples, infer):
    after = infer(samples, samples, "--model", model, "--format", "csv")
    assert after[0] == 0
    assert infer(f"--model={model}", samples, "--format", "csv", samples) == after
    assert infer("--format", "csv", "--model", model, "--", samples, samples) == after


def test_a_folder_may_have_the_name_of_the_default_command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main("raman-train train") == 1
    assert "train: no such file" in capsys.readouterr().err


def test_lists_take_spaces_and_repeats():
    line = "--tasks a b --out o --model x --models y,z w --runs 2 --tasks=c"
    given = benchmark.command.make_context("benchmark", line.split()).params
    assert (given["task_names"], given["model_names"], given["runs"]) == (("a", "b", "c"), ("x", "y,z", "w"), 2)


@pytest.mark.parametrize(
    ("module", "line"),
    [("torch", "x.csv"), ("filelock", "benchmark --out x"), ("pydantic", "benchmark --out x")],
)
def test_a_missing_extra_prints_the_line_that_installs_it(module, line):
    start = f"import sys; sys.modules['{module}'] = None; from ramankit.train.commands import main"
    done = python(f"{start}; sys.exit(main({line.split()}))")
    assert done.returncode == 2
    assert 'pip install ".[train]"' in done.stderr and "Traceback" not in done.stderr


def test_the_extra_of_a_module():
    modules = ["sklearn.svm", "matplotlib", "ray", "pooch", "tor", ""]
    assert list(map(extra_with, modules)) == ["train", "plot", "ray", "train", None, None]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("raman-infer ev", ["plain,evaluate"]),
        ("raman-train d", ["plain,demo", "plain,data"]),
        ("raman-infer a.csv ev", ["file,ev"]),
        ("raman-infer a.csv --thres", ["plain,--threshold"]),
        ("raman-infer a.csv --model m", ["file,m"]),
        ("raman-infer inspect m.onnx --format j", ["plain,json"]),
        ("raman-train fetch ml", ["plain,mlrod"]),
        ("raman-train benchmark --tasks a b --pub", ["plain,--published-grid"]),
        ("raman-export --in", ["plain,--int8"]),
    ],
)
def test_completion(typed, offered, tmp_path, monkeypatch, capsys):
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path)
    program, *words = typed.split()
    monkeypatch.setenv(f"_{program.upper().replace('-', '_')}_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(len(words)))
    with pytest.raises(SystemExit):
        main(program)
    assert capsys.readouterr().out.split() == offered


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("raman-infer"), reason="needs bash and the command")
def test_the_documented_line_sets_up_bash():
    script = """eval "$(_RAMAN_INFER_COMPLETE=bash_source raman-infer)"
COMP_WORDS=(raman-infer insp) COMP_CWORD=1; _raman_infer_completion raman-infer; echo $COMPREPLY"""
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout == "inspect\n"


def test_a_subcommand_after_an_option_is_not_taken_for_a_file(infer):
    status, _, said = infer("--model", "a.onnx", "evaluate", "a.csv")
    assert status == 2 and "evaluate must come before any option" in said
