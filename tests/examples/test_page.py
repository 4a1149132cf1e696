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
