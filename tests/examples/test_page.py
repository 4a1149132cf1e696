import numpy as np
import pytest
from embedding import assert_reports


def test_the_page_plots_labels_refuses_and_checks_itself(drop_on_page, files, expected):
    spectra = ["known.csv", "german.csv", "foreign.csv", "flat.csv", "narrow.csv", "holed.csv", "wide.csv"]
    kinds = ["plain", "fixed", "input"]
    drops = [(kind, name) for kind in kinds for name in (f"{kind}.onnx", f"{kind}.txt", *spectra)]
    early, *shown, wrong = drop_on_page(files / "known.csv", *(files / name for _, name in drops), files / "wrong.txt")
    shown = dict(zip(drops, shown, strict=True))

    assert "model" in early["detail"] and "novelty differs" in wrong["detail"]
    for kind in kinds:
        assert shown[kind, f"{kind}.txt"]["answer"] == "15 spectra match the reference"
        for name, prediction in zip(spectra, [expected[0], *expected], strict=False):
            assert_reports("{answer} {detail}".format(**shown[kind, name]), prediction)
            assert shown[kind, name]["points"] == 1500
        assert {shown[kind, name]["answer"] for name in spectra[3:]} == {"No answer"}


def test_the_page_resamples_as_the_metadata_says(drop_on_page, files, by_method):
    shown = drop_on_page(*(path for model in by_method for path in (model, files / "fine.csv")))
    for page, prediction in zip(shown[1::2], by_method.values(), strict=True):
        assert_reports("{answer} {detail}".format(**page), prediction)


def test_the_page_shows_the_cause_the_hit_list_and_the_overlay(drop_on_page, identified):
    shown = iter(drop_on_page(*(path for model, answers in identified.items() for path in (model, *answers))))
    for model, answers in identified.items():
        assert next(shown)["answer"] == "Ready"
        for spectrum, prediction in answers.items():
            page, is_new = next(shown), model.stem != "old"
            assert_reports("{answer} {detail}".format(**page), prediction, with_cause=is_new)
            assert page["reason"] or prediction.status == "ok" or not is_new
            for (label, probability, similarity), match in zip(page["hits"], prediction.matches, strict=True):
                assert (label, float(probability)) == (match.label, pytest.approx(match.probability, abs=1e-3))
                assert not is_new or float(similarity) == pytest.approx(match.similarity, abs=1e-3)
            drawn = [part.label for part in prediction.components] or [prediction.best_match]
            assert page["legend"][1:] == [f"Reference: {label}" for label in drawn if is_new]
            if is_new and spectrum.stem == "known":
                assert np.corrcoef(page["curves"])[0, 1] > 0.8


def test_the_released_page_takes_the_new_files(drop_on_page, released_examples, identifiers, identified):
    for model in identifiers:
        drops = model, model.with_suffix(".txt"), *identified[model]
        _, checked, *shown = drop_on_page(*drops, examples=released_examples)
        assert checked["answer"] == "15 spectra match the reference", checked
        assert [page["answer"] for page in shown] == [each.label or "unknown" for each in identified[model].values()]
