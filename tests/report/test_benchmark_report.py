import base64
import re

from ramankit.infer.benchmark.published import published_scores, published_sizes
from ramankit.infer.benchmark.results import Footprint, Result, Score, Subset, TaskResults, write_results
from ramankit.infer.report import benchmark_report
from ramankit.spectra import write
from ramankit.train.commands import main


def text_of(page):
    return " ".join(re.sub("<[^>]*>", " ", page).split())


def test_results_stand_beside_the_published_figures(awkward, tmp_path):
    write(tmp_path / "subset.h5", awkward(1, 0))
    history = [{"loss": 1.0, "validation_accuracy": 0.5, "stage": stage} for stage in (0, 0, 1)]

    def result(model, run, accuracy):
        scores = {"granite_0": Score(accuracy, 0.5, ["<b>", "=1+1"], [[41, 9], [0, 50]])}
        cost = Footprint(1234, 5678, 0.5, "cpu") if run == 1 else None
        return Result(model, run, "m.onnx", {"lr": 0.001}, "float32", 0.9, 1, 1, [], history, scores, cost)

    task = TaskResults(
        name="mlrod",
        published=True,
        differences=["found 4 spectra"],
        fingerprint="",
        recipe="paper",
        epochs=None,
        points=1024,
        classes=["<b>", "=1+1"],
        subsets=[Subset("granite_0", "subset.h5", 4, {})],
        results=[result("sanet", 1, 0.9), result("sanet", 2, 0.8), result("own:$x^$", 1, 0.7)],
    )
    write_results(tmp_path, [task])
    page = benchmark_report(tmp_path).read_text(encoding="utf-8")
    text, theirs = text_of(page), published_scores()["mlrod", "granite_0", "sanet"]
    published = "{paper_accuracy:.2%} {five_run_accuracy:.2%} ± {five_run_accuracy_sd:.2%}".format(**theirs)
    assert f"sanet 2 85.00% ± 7.07% {published}" in text
    assert "sanet 1,234 {:,} 5,678 {:,}".format(*published_sizes()["sanet"]) in text
    assert "&lt;b&gt; 41 9 =1+1 50" in text
    assert "not comparable" in text
    figures = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]*)', page)]
    assert [">own:$x^$<" in figure for figure in figures] == [True, True]


def test_an_empty_folder_says_so(tmp_path):
    write_results(tmp_path, [])
    assert "No model has finished yet" in benchmark_report(tmp_path).read_text(encoding="utf-8")


def test_the_benchmark_command_writes_the_report(awkward, tmp_path):
    write(tmp_path / "train.csv", awkward(10, 0))
    write(tmp_path / "later.csv", awkward(2, 1))
    (tmp_path / "mine.toml").write_text('train = "train.csv"\n[subsets.later]\nfiles = "later.csv"\n')
    assert (
        main(["benchmark", "--tasks", str(tmp_path / "mine.toml"), "--models", "svc", "--out", str(tmp_path / "o")])
        == 0
    )
    assert "later 8 spectra svc 1" in text_of((tmp_path / "o" / "report.html").read_text(encoding="utf-8"))
