"""raman-infer inspect"""

import json

import click

from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH_AS_TYPED
from ramankit.infer.cli.program import Command
from ramankit.text import table

SCORES = ("method", "spectra", "accuracy", "accuracy_interval", "chance", "answered", "wrongly_answered")


@click.command(cls=Command)
@click.argument("model", type=PATH_AS_TYPED, metavar="NAME.onnx")
@options.table_or_json
def command(model: str, style: str) -> int:
    """Show what a model file says about itself."""
    from ramankit.infer import Classifier
    from ramankit.infer.card import BULKY

    classifier = Classifier(model, "cpu")
    card, session = classifier.card, classifier.session
    keys = {key: value for key, value in vars(card).items() if key not in BULKY}
    if style == "json":
        print(json.dumps(keys))
        return 0
    facts = keys | {
        "axis": f"{len(card.axis)} points, from {card.axis[0]:g} to {card.axis[-1]:g} cm-1",
        "thresholds": [f"{value:.4g} answers {float(share):.0%}" for share, value in card.thresholds.items()],
        "model_axis": card.model_axis and f"{len(card.model_axis)} points",
        "validation": {key: card.validation.get(key) for key in SCORES},
        "causes": card.causes[1:],
        "references": len(card.references["classes"]) if card.references else None,
        "simulated": "yes: not for real samples" if card.simulated else "no",
        "inputs": [f"{node.name} {node.shape}" for node in session.get_inputs()],
        "outputs": [f"{node.name} {node.shape}" for node in session.get_outputs()],
    }
    print(table([(key.replace("_", " "), _plain(value)) for key, value in facts.items() if value or value == 0]))
    return 0


def _plain(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_plain(item)}" for key, item in value.items() if item is not None)
    if isinstance(value, list):
        return (" to " if len(value) == 2 and isinstance(value[0], float) else ", ").join(map(_plain, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
