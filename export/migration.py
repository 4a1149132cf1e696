"""Bringing a stored checkpoint up to the present format, with its answers unchanged."""

from typing import Any

import torch

FORMAT_VERSION = 3

# The members of format 2 in the order of their weights: each one's name now, and its keys then and now.
MEMBERS_OF_FORMAT_2 = {
    "local_snv_networks": {f"committees.levelled.{key}": key for key in ("networks.", "centre", "gain")},
    "local_snv_lda": {"committees.levelled.discriminant.": "head."},
    "snv_networks": {f"committees.plain.{key}": key for key in ("networks.", "centre", "gain")},
    "snv_lda": {"committees.plain.discriminant.": "head."},
    "nearest_reference": {},
    "kernel_ridge": {"kernel.": ""},
}
PREPROCESSING_OF_FORMAT_2 = {
    "views.baseline.": "baseline.",
    "views.average": "local_snv.average",
    "views.spread": "local_snv.interpolate",
    "library.filters": "alignment.filters",
    "library.moves": "alignment.shifts",
    "library.costs": "alignment.penalties",
    "library.references": "alignment.references",
}


def migrate(contents: dict[str, Any]) -> None:
    if contents["format_version"] >= FORMAT_VERSION:
        return
    config, state = contents.pop("blueprint"), contents["state"]
    if "templates" in state:
        _from_format_1(config, state)
    if "probes" in state:
        state["residual_projection"] = state.pop("probes")
    else:
        contents["state"] = _ensemble_from_format_2(config, state)
    contents |= {"config": config, "provenance": (), "held_out": None}


def _from_format_1(config: dict[str, Any], state: dict[str, Any]) -> None:
    """Format 1 matched one unfiltered template a class, and aligned nothing. So coarse a step tries no shift."""
    config |= {"step": 1000.0, "references": 1}
    weights = [state.pop(f"committees.{view}.trust") for view in ("levelled", "plain")]
    state |= {
        "library.references": state.pop("templates"),
        "library.filters": torch.ones(1, 1, 1, 1),
        "library.moves": torch.zeros(1),
        "library.costs": torch.zeros(1),
        "trust": torch.cat([*weights, torch.zeros(2)]),
    }


def _ensemble_from_format_2(config: dict[str, Any], state: dict[str, Any]) -> dict[str, Any]:
    """It held every member, and gave those that it did not use a weight of zero. Networks give support regardless."""
    folds = config.pop("copies")["levelled"]
    weights = {
        name: weight
        for name, weight in zip(MEMBERS_OF_FORMAT_2, state["trust"], strict=True)
        if weight or (folds and name == "local_snv_networks")
    }
    config |= {"members": list(weights), "folds": folds}
    prefixes = {old: f"preprocessing.{new}" for old, new in PREPROCESSING_OF_FORMAT_2.items()}
    prefixes |= {old: f"members.{name}.{new}" for name in weights for old, new in MEMBERS_OF_FORMAT_2[name].items()}
    renamed = {
        new + key[len(old) :]: state[key] for old, new in prefixes.items() for key in state if key.startswith(old)
    }
    return renamed | {"weights": torch.stack(list(weights.values()))}
