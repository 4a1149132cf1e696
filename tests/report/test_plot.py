from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from ramankit.infer import Classifier, Predictions
from ramankit.infer.commands import main
from ramankit.infer.report import plot as plotting
from ramankit.spectra import Spectra, write


def draw(model, spectra, path):
    write(path.with_name("in.h5"), spectra)
    return main([str(path.with_name("in.h5")), "--model", str(model), "--plot", str(path)])


def answers(card, verdicts, positions=None):
    count = len(verdicts)
    spectra = Spectra([300, 400, 500], np.tile([0, 1, 0], (count, 1)), positions=positions)
    return Predictions(spectra, card.classes, np.eye(4)[verdicts], np.array(verdicts), np.zeros(count), [""] * count)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_a_map_shows_each_class_where_it_was_found(awkward_model, tmp_path, jitter):
    card = Classifier(awkward_model).card
    plot = plotting.Plot(tmp_path / "map.png", card)
    for y in range(10):
        positions = [(x, y) for x in range(10)] + np.random.default_rng(y).normal(0, jitter, (10, 2))
        plot.add(answers(card, [int(x > 4 and y > 4) for x in range(10)], positions))
    plot.save()
    picture = imread(tmp_path / "map.png")
    most, corner = (np.argwhere(np.abs(picture - plotting.COLOURS[n]).max(2) < 0.01) for n in (0, 1))
    assert len(most) / len(corner) == pytest.approx(3, rel=0.1)
    up, right = np.median(corner, 0) - np.median(most, 0)
    assert up < 0 < right


def test_nothing_in_a_wide_map_is_cut_off(awkward_model, tmp_path):
    card = replace(Classifier(awkward_model).card, classes=["polystyrene", "PE", "PP", "PET"])
    plot = plotting.Plot(tmp_path / "map.png", card)
    plot.add(answers(card, [0, 1] * 150, [(2.5 * x, 2.5 * y) for x in range(20) for y in range(15)]))
    plot.save()
    picture = imread(tmp_path / "map.png")
    assert (picture[[0, -1]] == 1).all() and (picture[:, [0, -1]] == 1).all()


@pytest.mark.parametrize(
    ("positions", "expected"),
    [
        (None, "Raman shift"),
        ([(5, 5)] * 8, "Raman shift"),
        (range(8), ">position<"),
        ([(n % 4, n // 4) for n in range(8)], ">8 spectra<"),
        ([(n % 2, n // 2 % 2, n // 4) for n in range(8)], ">4 of 8 spectra<"),
    ],
    ids=["no positions", "one place", "series", "map", "volume"],
)
def test_positions_choose_the_picture(awkward_model, awkward, tmp_path, positions, expected):
    assert draw(awkward_model, replace(awkward(2, 1), positions=positions), tmp_path / "p.svg") == 0
    assert expected in (tmp_path / "p.svg").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_whatever_fonts_there_are(awkward_model, tmp_path):
    card = Classifier(awkward_model).card
    plot = plotting.Plot(tmp_path / "p.svg", card)
    plot.add(answers(card, [0, 1, 2, 3]))
    plot.save()
    picture = (tmp_path / "p.svg").read_text(encoding="utf-8")
    assert all(f">{label}<" in picture for label in ("&lt;b&gt;", "=1+1", "$x^$"))
    assert ">聚氯乙烯<" in picture or r">\u805a" in picture


def test_invalid_spectra_are_drawn_with_their_reason(awkward_model, awkward, tmp_path):
    spectra = awkward(1, 1)
    spectra.intensities[:3] = [[0], [np.nan], [np.inf]]
    assert draw(awkward_model, spectra, tmp_path / "p.svg") == 1
    assert "#0: flat" in (tmp_path / "p.svg").read_text(encoding="utf-8")


def test_what_is_kept_stops_growing(awkward_model, tmp_path, monkeypatch):
    monkeypatch.setattr(plotting, "PIXELS", 250)
    card = Classifier(awkward_model).card
    plot = plotting.Plot(tmp_path / "p.svg", card)
    for y in range(50):
        plot.add(answers(card, [0, 1] * 50, [(x, y) for x in range(100)]))
    assert not plot.traces
    for _ in range(50):
        plot.add(answers(card, [0, 1] * 50))
    plot.save()
    assert len(plot.traces) == plotting.LANES
    assert ">250 of 5,000 spectra<" in (tmp_path / "p.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["plot.txt", "in.h5"])
def test_a_wrong_name_is_refused_before_any_work(awkward_model, awkward, tmp_path, capsys, name):
    assert draw(awkward_model, awkward(1, 1), tmp_path / name) == 2
    assert capsys.readouterr().out == ""
