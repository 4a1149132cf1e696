"""Bringing a stored checkpoint up to the present format, with its answers unchanged."""

from typing import Any

import torch

FORMAT_VERSION = 3


def migrate(contents: dict[str, Any]) -> None:
    if contents["format_version"] >= FORMAT_VERSION:
        return
    config, state = contents.pop("blueprint"), contents["state"]
    if "templates" in state:
        _from_format_1(config, state)
    if "probes" in state:
        state["residual_projection"] = state.pop("probes")
    if contents["card"]["architecture"] == '"blend"':
        contents["card"]["architecture"] = '"ensemble"'
    contents |= {"config": config, "provenance": (), "held_out": None}


def is_retired(config: dict[str, Any]) -> bool:
    """Whether these are the arguments of a `RetiredEnsemble`."""
    return "copies" in config


def _from_format_1(config: dict[str, Any], state: dict[str, Any]) -> None:
    """Format 1 had no kernel, and matched one unfiltered template a class. So coarse a step tries no shift."""
    config |= {"step": 1000.0, "references": 1}
    points, classes = config["points"], config["classes"]
    weights = [state.pop(f"committees.{view}.trust") for view in ("levelled", "plain")]
    state |= {
        "library.references": state.pop("templates"),
        "library.filters": torch.ones(1, 1, 1, 1),
        "library.moves": torch.zeros(1),
        "library.costs": torch.zeros(1),
        "kernel.origin": torch.zeros(points),
        "kernel.scale": torch.ones(()),
        "kernel.centres": torch.zeros(points, classes),
        "kernel.head.weight": torch.zeros(classes, classes),
        "trust": torch.cat([*weights, torch.zeros(2)]),
    }
