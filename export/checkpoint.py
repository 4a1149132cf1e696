"""A trained model as PyTorch keeps it: tensors and plain values only, so that loading one runs no code."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ramankit.errors import RamanError, UsageError
from ramankit.export.migration import FORMAT_VERSION, migrate
from ramankit.files import StrPath, atomic
from ramankit.infer.card import ModelCard
from ramankit.models.blend import Blend
from ramankit.models.identifier import Scorer
from ramankit.models.networks.registry import NETWORKS
from ramankit.models.single import Single

SCORERS: dict[str, type[Scorer]] = {"paper": Single, "robust": Blend}


@dataclass(frozen=True, eq=False)
class Checkpoint:
    card: ModelCard
    scorer: Scorer
    blueprint: dict[str, Any]  # The scorer's arguments
    exemplars: Tensor  # Scaled averages of a few training spectra each, to verify, quantise and adapt with
    exemplar_classes: Tensor
    history: list[dict[str, Any]] = field(default_factory=list)  # One record for each epoch

    def save(self, path: StrPath) -> None:
        contents = {
            "format_version": FORMAT_VERSION,
            "card": self.card.to_metadata(),
            "blueprint": self.blueprint,
            "state": self.scorer.state_dict(),
            "exemplars": self.exemplars,
            "exemplar_classes": self.exemplar_classes,
            "history": self.history,
        }
        # Given a path, PyTorch would write the draft's random name into the archive.
        with atomic(path) as draft, draft.open("wb") as file:
            torch.save(contents, file)

    @staticmethod
    def load(path: StrPath, allow: str | None = None) -> "Checkpoint":
        """`allow` is the one `package.module:Class` that the checkpoint may have imported."""
        if not Path(path).is_file():
            raise RamanError(f"{path}: no such checkpoint file")
        try:
            with warnings.catch_warnings(action="ignore"):
                contents = torch.load(Path(path), map_location="cpu", weights_only=True)
            if contents["format_version"] > FORMAT_VERSION:
                raise RamanError(f"{path}: was made by a newer ramankit; upgrade this one")
            migrate(contents)
            card = ModelCard.from_metadata(contents["card"], path)
            network = contents["blueprint"]["network"]
            if network not in NETWORKS and network != allow:
                raise UsageError(f"{path}: needs the code of {network}; if you trust it, add --model {network}")
            scorer = SCORERS[card.recipe](**contents["blueprint"])
            scorer.load_state_dict(contents["state"])
            stored = (contents[key] for key in ("blueprint", "exemplars", "exemplar_classes", "history"))
            return Checkpoint(card, scorer.eval(), *stored)
        except (RamanError, PermissionError):
            raise
        except Exception as error:  # PyTorch's reader fails in many ways on a foreign file.
            raise RamanError(f"{path}: is damaged, or is not a ramankit checkpoint (the .pt file)") from error
