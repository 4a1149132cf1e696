import shlex

import pytest

from ramankit.infer import Classifier, commands
from ramankit.spectra import read
from ramankit.train.commands import demo, main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_demo_leaves_a_working_model_and_commands_that_run(tmp_path, capsys):
    assert main(["demo"]) == 0
    classifier, spectra = Classifier("raman-demo/sanet.onnx"), read("raman-demo/spectra.csv")
    assert classifier.card.simulated
    assert classifier.card.architecture == "sanet"
    *polymers, foreign = classifier.predict(spectra)
    assert [answer.best_match for answer in polymers] == spectra.labels[:-1]
    assert foreign.status == "unknown"
    assert (tmp_path / "raman-demo" / "sanet.report.html").is_file()

    lines = [
        line.replace("\\", "/") for line in capsys.readouterr().out.splitlines() if line.startswith("  raman-infer")
    ]
    assert [commands.main(shlex.split(line, comments=True)[1:]) for line in lines] == [0, 0]


def test_an_earlier_folder_is_left_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(demo, "CHOICES", {"recipe": "paper", "epochs": 1, "batch_size": 32, "lr": 1e-3})
    monkeypatch.setattr(demo, "PER_CLASS", 3)
    mine = tmp_path / "raman-demo" / "spectra.csv"
    mine.parent.mkdir()
    mine.write_text("mine")
    assert main(["demo"]) == 0
    assert list(mine.parent.iterdir()) == [mine]
    assert mine.read_text() == "mine"
    assert (tmp_path / "raman-demo-2" / "sanet.onnx").is_file()
    assert "writing to raman-demo-2" in capsys.readouterr().err
