"""A trained model as PyTorch keeps it: tensors and plain values only, so that loading one runs no code."""

import io
import warnings
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ramankit.errors import RamanError, UsageError
from ramankit.export.migration import FORMAT_VERSION, is_retired, migrate
from ramankit.export.retired import RetiredEnsemble
from ramankit.files import StrPath, atomic
from ramankit.infer.card import DEPEND_ON_THRESHOLD, ModelCard
from ramankit.infer.evaluation import Evaluation
from ramankit.infer.fingerprints import LENGTH
from ramankit.infer.model_files import ID_PREFIX, ModelFiles
from ramankit.models.adapter import Adapter
from ramankit.models.decision import Decision
from ramankit.models.ensemble.ensemble import Ensemble
from ramankit.models.identifier import Identifier
from ramankit.models.library.library import Library
from ramankit.models.networks.registry import NETWORKS
from ramankit.models.scorer import Scorer
from ramankit.models.single import Single
from ramankit.models.unmixing import Unmixer
from ramankit.rules import UNKNOWN

SCORERS: dict[str, type[Scorer]] = {"paper": Single, "robust": Ensemble, "library": Library}


class Provenance(NamedTuple):
    """What the model and its predecessors were trained on. Checkpoints before format 3 have no record."""

    fingerprints: Tensor = torch.zeros(0, LENGTH)
    groups: list[str] = []  # noqa: RUF012  # Hashes of their names


class HeldOut(NamedTuple):
    """Enough of each held-out answer to score another threshold."""

    novelty: Tensor  # 1 if it is refused at any threshold
    right: Tensor
    groups: Tensor


@dataclass(frozen=True, eq=False)
class Checkpoint:
    card: ModelCard
    scorer: Scorer
    config: dict[str, Any]  # The scorer's arguments
    exemplars: Tensor  # Scaled averages of a few training spectra each, to verify, quantise and adapt with
    exemplar_classes: Tensor
    history: list[dict[str, Any]] = field(default_factory=list)  # One record for each epoch
    provenance: Provenance = field(default_factory=Provenance)
    held_out: HeldOut | None = None
    unmixer: Unmixer | None = None
    adapter: Adapter | None = None  # From adapting without labels

    def identifier(self, resampler: nn.Module | None = None, folded: bool = False) -> Identifier:
        """The graph of the model file, in PyTorch."""
        card, scorer = self.card, self.scorer.eval()
        decision = Decision(card.novelty_threshold, card.min_confidence, card.min_coverage)
        return Identifier(scorer.folded() if folded else scorer, decision, self.unmixer, resampler, self.adapter)

    def with_threshold(self, threshold: float) -> "Checkpoint":
        """With another novelty threshold, and the held-out scores that it gives."""
        card = self.card.with_threshold(threshold)
        if self.held_out and len(self.held_out.right):
            novelty, right, groups = (tensor.numpy() for tensor in self.held_out)
            verdicts = np.where(novelty <= threshold, 1, UNKNOWN)
            always_one = np.tile(np.array([0, 1], np.float32), (len(right), 1))
            scores = Evaluation(
                ["wrong", "right"], right.astype(int), always_one, verdicts, novelty, list(map(str, groups))
            )
            summary = scores.summary()
            card = replace(card, validation=card.validation | {key: summary[key] for key in DEPEND_ON_THRESHOLD})
        return replace(self, card=card)

    def to_bytes(self) -> bytes:
        contents = {
            "format_version": FORMAT_VERSION,
            "card": self.card.to_metadata(),
            "config": self.config,
            "state": self.scorer.state_dict(),
            "exemplars": self.exemplars,
            "exemplar_classes": self.exemplar_classes,
            "history": self.history,
            "provenance": tuple(self.provenance),
            "held_out": self.held_out and tuple(self.held_out),
            "unmixer": self.unmixer and (self.unmixer.config(), self.unmixer.state_dict()),
            "adapter": self.adapter and (self.adapter.config(), self.adapter.state_dict()),
        }
        torch.save(contents, buffer := io.BytesIO())
        with zipfile.ZipFile(buffer, "a") as archive:
            archive.comment = ID_PREFIX + self.card.model_id.encode()
        return buffer.getvalue()

    def save(self, path: StrPath) -> None:
        with atomic(path) as draft:
            draft.write_bytes(self.to_bytes())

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
            network = contents["config"].get("network")
            if network not in (*NETWORKS, allow, None):
                raise UsageError(f"{path}: needs the code of {network}; if you trust it, add --model {network}")
            scorer = (RetiredEnsemble if is_retired(contents["config"]) else SCORERS[card.recipe])(**contents["config"])
            scorer.load_state_dict(contents["state"])
            checkpoint = Checkpoint(
                card,
                scorer.eval(),
                **{key: contents[key] for key in ("config", "exemplars", "exemplar_classes", "history")},
                provenance=Provenance(*contents["provenance"]),
                held_out=contents["held_out"] and HeldOut(*contents["held_out"]),
                unmixer=_restored(Unmixer, contents.get("unmixer")),
                adapter=_restored(Adapter, contents.get("adapter")),
            )
        except (RamanError, PermissionError):
            raise
        except Exception as error:  # PyTorch's reader fails in many ways on a foreign file.
            usual = Path(path).with_suffix(".pt").name if Path(path).suffix == ".onnx" else "the .pt file"
            raise RamanError(f"{path}: is damaged, or is not a ramankit checkpoint ({usual})") from error
        if Path(path).suffix == ".pt":
            ModelFiles(Path(path).with_suffix(".onnx")).warn_if_mixed()
        return checkpoint


def _restored[M: nn.Module](kind: type[M], stored: tuple[Any, dict[str, Tensor]] | None) -> M | None:
    """An optional part of the graph, from its arguments and its state."""
    if stored is None:
        return None
    module = kind(*stored[0])
    module.load_state_dict(stored[1])
    return module.eval()
