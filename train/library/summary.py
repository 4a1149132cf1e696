"""What to tell whoever has built a library."""

from ramankit.infer import ModelCard
from ramankit.text import counted, some
from ramankit.train.settings import Settings


def library_summary(card: ModelCard) -> list[str]:
    scores, left_out = card.validation, (card.library or {})["left_out"]["answered"]
    lines = [
        f"in simulated remeasurement the best match is right for {scores['accuracy']:.1%}; "
        f"{scores['answered']:.1%} get a label, and {scores['wrongly_answered']:.1%} a wrong one",
        "nothing was held out, so real samples may score lower; measure that with raman-infer evaluate",
        "the model file holds its references: whoever has it can read their spectra",
    ]
    if left_out:
        lines.insert(1, f"{left_out:.0%} of the materials would pass for another if the library lacked them")
    return lines


def library_warnings(card: ModelCard, settings: Settings) -> list[str]:
    warnings = []
    if sets := (card.library or {})["look_alikes"]:
        warnings.append(
            f"{counted(sum(map(len, sets)), 'material')} cannot be told from a neighbour, and will often be ambiguous: "
            + some(f"({some(names)})" for names in sets)
        )
    if card.min_confidence == 1:
        warnings.append("no answer will be ok, as the materials are too much alike; --max-error allows more errors")
    if settings.epochs or settings.batch_size or settings.lr:
        warnings.append("a library trains no network, so the epochs, batch size and learning rate have no effect")
    return warnings
