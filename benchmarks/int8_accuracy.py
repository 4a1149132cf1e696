"""The accuracy that --int8 costs on each test file whose classes a checkpoint has; rewrites its table in the docs.

python benchmarks/int8_accuracy.py DATA CHECKPOINT...
"""

import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from documenting import markdown, replace_table

from ramankit.errors import RamanError
from ramankit.export import Checkpoint, export
from ramankit.infer import Classifier, evaluate
from ramankit.spectra import read


def main(data, *paths):
    tests = {f"{p.parent.name}, {p.name.split('.')[0][5:]}": read(p) for p in sorted(Path(data).glob("*/test_*"))}
    table = defaultdict(dict)
    for path in map(Path, paths):
        checkpoint = Checkpoint.load(path)
        suited = {name: test for name, test in tests.items() if set(test.labels) <= set(checkpoint.card.classes)}
        row = table[checkpoint.card.architecture]
        with TemporaryDirectory() as folder:
            try:
                export(checkpoint, Path(folder) / "int8.onnx", int8=True)
            except RamanError as error:
                print(path, error)
                row |= dict.fromkeys(suited, "refused")
                continue
            files = [Classifier(file, threads=1) for file in (path.with_suffix(".onnx"), Path(folder) / "int8.onnx")]
        for name, test in suited.items():
            exact, quantised = (evaluate(file, test).accuracy for file in files)
            row[name] = f"{100 * (quantised - exact):+.1f}"
    rows = [
        [name, *(row.get(name, "") for row in table.values())]
        for name in tests
        if any(name in row for row in table.values())
    ]
    replace_table("robust.md", "int8", markdown(["", *table], rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
