import subprocess
import sys

import pytest

from ramankit.errors import UsageError
from ramankit.files import atomic, check_output
from ramankit.text import printable, spreadsheet_cell

COMMANDS = {
    "train.commands": ["demo", "fetch", "benchmark"],
    "export.command": [],
    "infer.commands": ["evaluate", "profile", "inspect", "convert"],
}


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_an_input_is_recognised_under_another_name(tmp_path):
    (tmp_path / "in.csv").touch()
    (tmp_path / "sub").mkdir()
    with pytest.raises(UsageError, match="also an input"):
        check_output(tmp_path / "sub/../in.csv", [tmp_path / "in.csv"])


def test_text_stays_text():
    assert printable("a\x1b[2Jβ\n") == r"a\x1b[2Jβ\n"
    assert [spreadsheet_cell(cell) for cell in ("=1+1", " @x", "PE")] == ["'=1+1", "' @x", "PE"]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize("module", COMMANDS)
def test_help_imports_nothing_heavy(module):
    done = python(f"""
import contextlib, sys
from ramankit.{module} import main
for arguments in [[], *([name] for name in {COMMANDS[module]})]:
    with contextlib.suppress(SystemExit):
        main([*arguments, "--help"])
sys.exit(" ".join({{"numpy", "torch", "onnxruntime"}} & set(sys.modules)) or 0)""")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("usage:") == 1 + len(COMMANDS[module])


def test_a_missing_extra_prints_the_line_that_installs_it():
    done = python(
        "import sys; sys.modules['torch'] = None; from ramankit.train.commands import main; sys.exit(main(['x.csv']))"
    )
    assert done.returncode == 2
    assert 'pip install ".[train]"' in done.stderr and "Traceback" not in done.stderr
