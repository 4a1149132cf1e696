import pytest

from ramankit.errors import UsageError
from ramankit.files import atomic, check_output
from ramankit.text import printable, spreadsheet_cell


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
