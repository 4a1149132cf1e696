"""Show what a model file says about itself."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from ramankit.text import table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="NAME.onnx")
    parser.add_argument("--format", choices=("table", "json"), default="table")


def run(options: Namespace) -> int:
    from ramankit.infer import Classifier

    classifier = Classifier(options.model, "cpu")
    card, session = classifier.card, classifier.session
    if options.format == "json":
        print(json.dumps(asdict(card)))
        return 0
    facts = asdict(card) | {
        "axis": f"{len(card.axis)} points, from {card.axis[0]:g} to {card.axis[-1]:g} cm-1",
        "thresholds": [f"{value:.4g} answers {float(share):.0%}" for share, value in card.thresholds.items()],
        "simulated": "yes: not for real samples" if card.simulated else "no",
        "inputs": [f"{node.name} {node.shape}" for node in session.get_inputs()],
        "outputs": [f"{node.name} {node.shape}" for node in session.get_outputs()],
    }
    print(table([(key.replace("_", " "), _plain(value)) for key, value in facts.items()]))
    return 0


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_plain(item)}" for key, item in value.items() if item is not None)
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
