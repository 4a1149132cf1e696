"""Score the library recipe on real spectra, and rewrite its tables in docs/library.md.

python benchmarks/library_accuracy.py DATA [development | test]

`development` holds specimens and species of the references out, and opens no test file.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
from documenting import markdown, replace_table

from ramankit.infer import Classifier
from ramankit.spectra import Spectra, read
from ramankit.train import RamanClassifier

ROUNDS = 3
HEADER = ["", "best match", "first five", "answered", "answered wrongly", "called a mixture", "unknown refused"]


def built(references, span=None):
    with tempfile.TemporaryDirectory() as folder:
        estimator = RamanClassifier(recipe="library", range=span).fit(references)
        estimator.export(path := Path(folder) / "library.onnx")
        return Classifier(path)


def scores(library, known, unknown):
    """The columns of HEADER, in percent."""
    answers = library.predict(known)
    hits = np.array(library.card.classes)[np.argsort(-answers.probabilities)[:, :5]] == np.c_[known.labels]
    ok, mixed = answers.class_index >= 0, np.array(answers.statuses) == "mixture"
    refused = library.predict(unknown).class_index < 0
    return [100 * np.mean(each) for each in (hits[:, 0], hits.any(1), ok, ok & ~hits[:, 0], mixed, refused)]


def within(spectra, low, high):
    kept = (spectra.axis >= low) & (spectra.axis <= high)
    return Spectra(spectra.axis[kept], spectra.intensities[:, kept], spectra.labels)


def held_out_minerals(spectra, seed):
    """The references without one specimen of each species that has several, and without a tenth of the others."""
    random, labels, groups = np.random.default_rng(seed), np.array(spectra.labels), np.array(spectra.groups)
    known, unknown = np.zeros((2, len(spectra)), bool)
    for label in np.unique(labels):
        specimens = np.unique(groups[labels == label])
        if len(specimens) > 1:
            known |= groups == random.choice(specimens)
        elif random.random() < 0.1:
            unknown |= labels == label
    return spectra[~known & ~unknown], spectra[known], spectra[unknown]


def one_of_each(spectra, seed, absent):
    """One reference of each material but `absent`; that material's spectra; and the other groups' or the rest."""
    random, labels = np.random.default_rng(seed), np.array(spectra.labels)
    groups = np.array(spectra.groups or range(len(spectra)))
    chosen, known = np.zeros((2, len(spectra)), bool)
    for label in sorted(set(labels) - {absent}):
        rows = np.flatnonzero(labels == label)
        correlations = np.corrcoef(np.diff(spectra.intensities[rows])).mean(1)
        row = random.choice(rows[correlations >= np.median(correlations)])  # Nobody would pick a poor spectrum.
        chosen[row] = True
        known[rows] = groups[rows] != groups[row]
    return spectra[chosen], spectra[known], spectra[labels == absent]


def development(data):
    """Yield a row's name and one round's scores."""
    minerals = read(data / "library/references.csv.gz")
    for seed in range(ROUNDS):
        references, *queries = held_out_minerals(minerals, seed)
        library = built(references)
        yield "minerals, another specimen", scores(library, *queries)
        yield "the same, cut to 500-1200 cm⁻¹", scores(library, *(within(each, 500, 1200) for each in queries))
        yield "the same, cut to 200-600 cm⁻¹", scores(library, *(within(each, 200, 600) for each in queries))
        narrow = np.unique(references.labels, return_inverse=True)[1] % 3 == seed % 3
        library = built([references[~narrow], within(references[narrow], 500, 1200)], (200, 1200))
        yield "the same, with a third of the references cut to 500-1200 cm⁻¹", scores(library, *queries)
    for name, file in (
        ("4 weathered polymers, another campaign", "polymers/train"),
        ("5 powders, another spot", "mixtures/amino_clay/references"),
    ):
        spectra = read(data / f"{file}.csv.gz")
        for seed, absent in enumerate(sorted(set(spectra.labels))):
            references, *queries = one_of_each(spectra, seed, absent)
            yield name, scores(built(references), *queries)


def test(data):
    references, *queries = (
        read(data / f"library/{name}.csv.gz") for name in ("references", "test_other_specimens", "unknown")
    )
    yield "1,552 minerals, other specimens", scores(built(references), *queries)
    polymers, unknown = (read(data / f"polymers/{name}.csv.gz") for name in ("train", "unknown"))
    for seed in range(ROUNDS):
        library = built(one_of_each(polymers, seed, None)[0])
        for name, file in (("another laser", "785nm"), ("another laboratory", "other_lab")):
            yield f"5 polymers, {name}", scores(library, read(data / f"polymers/test_{file}.csv.gz"), unknown)


def main(data, table="development"):
    logging.disable()
    rounds = {}
    for name, row in {"development": development, "test": test}[table](Path(data)):
        rounds.setdefault(name, []).append(row)
    rows = [[name, *(f"{value:.1f}" for value in np.mean(values, 0))] for name, values in rounds.items()]
    replace_table("library.md", table, markdown(HEADER, rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
