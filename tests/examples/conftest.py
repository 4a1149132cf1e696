import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from embedding import EXAMPLES, IDENTIFIERS, hard_cases, measured, toolchain, trained

from ramankit.export import export
from ramankit.export.reference import write_reference
from ramankit.infer import Classifier
from ramankit.spectra import Spectra

METHODS = ["linear", "average"]
PIXELS = 1e7 / 785 - 1e7 / np.linspace(1055, 790, 1500)  # Descending and uneven
FINE = np.linspace(300, 2300, 12_001)  # Two thirds of the range


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Each kind of model file with its reference, a reference that is slightly wrong, and spectra."""
    folder = tmp_path_factory.mktemp("files")
    for kind, axis in {"plain": None, "fixed": PIXELS, "input": "input"}.items():
        export(trained(), folder / f"{kind}.onnx", axis)
        write_reference(folder / f"{kind}.onnx", folder / f"{kind}.txt")
    for method in METHODS:
        card = replace(trained().card, resampling=method, min_coverage=0.3)
        export(replace(trained(), card=card), folder / f"{method}.onnx")
    nudged = re.sub(
        r"(?m)^novelty (\S+)", lambda line: f"novelty {float(line[1]) + 0.002}", (folder / "input.txt").read_text()
    )
    (folder / "wrong.txt").write_text(nudged)

    _, known, _, foreign = measured(PIXELS, per_class=1)
    for name, columns in {
        "known": [PIXELS, known],
        "foreign": [PIXELS, foreign],
        "flat": [PIXELS, 0 * known + 600],
        "narrow": [PIXELS[:700], known[:700]],
        "holed": [np.delete(column, slice(600, 800)) for column in (PIXELS, known)],
        "wide": [PIXELS, known, known],
    }.items():
        np.savetxt(folder / f"{name}.csv", np.transpose(columns), "%.4f", ",", header="shift,counts", comments="")
    noisy = np.random.default_rng(0).normal(measured(FINE, per_class=1)[1], 0.1 * np.ptp(known))
    np.savetxt(folder / "fine.csv", np.transpose([FINE, noisy]), "%.4f", ",")
    german = (folder / "known.csv").read_text().replace(",", ";").replace(".", ",")
    (folder / "german.csv").write_text(f"Messung: Küvette\n\n{german}\n", "cp1252", newline="\r\n")
    return folder


@pytest.fixture(scope="session")
def expected(files):
    """What `Classifier` answers for the known spectrum and for the foreign one."""
    rows = measured(PIXELS, per_class=1)[[1, 3]]
    known, foreign = Classifier(files / "plain.onnx", threads=1).predict(Spectra(PIXELS, rows))
    assert (known.status, foreign.status) == ("ok", "unknown")
    return known, foreign


@pytest.fixture(scope="session")
def by_method(files):
    """What `Classifier` answers for the fine and narrow spectrum, by the model file for each resampling method."""
    paths = [files / f"{method}.onnx" for method in METHODS]
    linear, average = answers = [Classifier(path, threads=1).predict(files / "fine.csv")[0] for path in paths]
    assert linear[5:7] != pytest.approx(average[5:7], abs=3e-3)
    return dict(zip(paths, answers, strict=True))


@pytest.fixture(scope="session")
def identifiers(tmp_path_factory):
    """Each recipe's file with `--axis input`, and beside it its reference file."""
    folder = tmp_path_factory.mktemp("identifiers")
    for name, checkpoint in IDENTIFIERS.items():
        export(checkpoint(), folder / f"{name}.onnx", "input")
        write_reference(folder / f"{name}.onnx", folder / f"{name}.txt")
    return [folder / f"{name}.onnx" for name in IDENTIFIERS]


@pytest.fixture(scope="session")
def identified(identifiers):
    """What `Classifier` answers, by model file and spectrum file. One model is cut down to what release 0.2.0 wrote."""
    folder, old = identifiers[0].parent, onnx.load(identifiers[0])
    del old.graph.output[3:]
    keys = {entry.key for entry in onnx.load(Path(__file__).parents[1] / "export/stored/paper.1.onnx").metadata_props}
    onnx.helper.set_model_props(old, {entry.key: entry.value for entry in old.metadata_props if entry.key in keys})
    onnx.save(old, folder / "old.onnx")
    axis = np.linspace(150, 3300, 1400)
    for name, row in hard_cases(axis).items():
        np.savetxt(folder / f"{name}.csv", np.transpose([axis, row]), "%.4f", ",")
    answers = {}
    for model in (*identifiers, folder / "old.onnx"):
        classifier = Classifier(model, threads=1)
        answers[model] = {path: classifier.predict(path, top=5)[0] for path in sorted(folder.glob("*.csv"))}
    for model in identifiers:
        assert {answer.cause for answer in answers[model].values()} >= {"mixture", "foreign", "no_signal", "saturated"}
    return answers


@pytest.fixture(scope="session")
def released_examples(tmp_path_factory):
    """The examples of release 0.2.0, from which instruments' software was written."""
    folder = tmp_path_factory.mktemp("released")
    command = ["git", "-C", EXAMPLES.parent, "archive", "-o", folder / "examples.zip", "cb0f357", "examples"]
    if not shutil.which("git") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the repository's history")
    shutil.unpack_archive(folder / "examples.zip", folder)
    return folder / "examples"


@pytest.fixture(scope="session")
def drop_on_page(tmp_path_factory):
    """Drops files on the web page in Chromium, one by one, and gives what the page shows after each."""
    node_modules = toolchain("RAMANKIT_NODE_MODULES")

    def drop(*paths, examples=EXAMPLES):
        site = tmp_path_factory.mktemp("site")
        (site / "node_modules").symlink_to(node_modules)
        for source in (*(examples / "web").glob("*.*"), Path(__file__).with_name("drop_on_page.js")):
            shutil.copy(source, site)
        command = ["node", site / "drop_on_page.js", shutil.which("chromium"), *paths]
        done = subprocess.run(command, cwd=site, stdout=subprocess.PIPE, check=True, timeout=600)
        return json.loads(done.stdout)

    return drop
