"""Bringing a stored checkpoint up to the present format, with its answers unchanged."""

from typing import Any

import torch

from ramankit.models.kernel import Kernel

FORMAT_VERSION = 2


def migrate(contents: dict[str, Any]) -> None:
    if contents["format_version"] < 2 and "templates" in contents["state"]:
        _give_library_and_kernel(contents["blueprint"], contents["state"])


def _give_library_and_kernel(blueprint: dict[str, Any], state: dict[str, Any]) -> None:
    """Format 1 matched one unfiltered template a class, and moved no axis. So coarse a step leaves no move to try."""
    blueprint |= {"step": 1000.0, "references": 1}
    unused = Kernel(blueprint["points"], blueprint["classes"], blueprint["classes"]).state_dict(prefix="kernel.")
    trust = [state.pop(f"committees.{view}.trust") for view in ("levelled", "plain")]
    state |= unused | {
        "library.references": state.pop("templates"),
        "library.filters": torch.ones(1, 1, 1, 1),
        "library.moves": torch.zeros(1),
        "library.costs": torch.zeros(1),
        "trust": torch.cat([*trust, torch.zeros(2)]),
    }
