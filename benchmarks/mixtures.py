"""How a model treats pure spectra and sums of two: python benchmarks/mixtures.py MODEL.onnx FILE...

Each FILE is a table of labelled single materials. The sums are of two spectra of one file that are each answered
rightly, scaled to equally tall bands. `--table NAME` rewrites that table in docs/mixtures.md.
"""

from pathlib import Path

import click
import numpy as np
import torch
from documenting import markdown, replace_table

from ramankit.infer import Classifier
from ramankit.infer.components import evaluate_components
from ramankit.models.preprocessing.baseline import Baseline
from ramankit.spectra import Spectra, read_labelled

SUMS = 500
HEADER = ["file", "spectra", "called a mixture", "sums", "passed as pure", "both named", "and no third"]


def sums_of(spectra):
    labels, rows = np.array(spectra.labels), np.float32(spectra.intensities)
    heights = (rows - Baseline(rows.shape[1])(torch.from_numpy(rows)).numpy()).max(1, keepdims=True)
    pairs = np.random.default_rng(0).permutation(np.argwhere(labels[:, None] < labels))[:SUMS]
    return Spectra(spectra.axis, (rows / heights)[pairs].sum(1), ["+".join(pair) for pair in labels[pairs]])


def measure(classifier, path):
    parts = read_labelled(path)
    labels = [label for part in parts for label in part.labels]
    spectra = Spectra(parts[0].axis, np.concatenate([part.intensities for part in parts]), labels)
    answers = classifier.predict(spectra)
    right = np.array([answer.label for answer in answers]) == np.array(spectra.labels)
    row = [f"{path.parent.name}/{path.name.split('.')[0]}", len(spectra)]
    row.append(f"{np.mean(np.array(answers.statuses) == 'mixture'):.1%}")
    if len(set(np.array(spectra.labels)[right])) < 2:
        return [*row, "", "", "", ""]
    sums = evaluate_components(classifier, sums_of(spectra[right]))
    both = [true <= found for true, found in zip(sums.true, sums.found, strict=True)]
    return [*row, len(both), *(f"{np.mean(x):.1%}" for x in (np.array(sums.statuses) == "ok", both, sums.exact))]


@click.command(help=__doc__)
@click.argument("model")
@click.argument("files", nargs=-1, required=True, type=Path)
@click.option("--table")
def main(model, files, table):
    classifier = Classifier(model, "cpu")
    text = markdown(HEADER, [measure(classifier, path) for path in files])
    if table:
        replace_table("mixtures.md", table, text)
    else:
        print(text)


if __name__ == "__main__":
    main()
