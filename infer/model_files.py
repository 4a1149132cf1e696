"""The files of one model: NAME.onnx, NAME.pt, NAME.classes.json and NAME.report.html."""

import json
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ramankit.errors import UsageError
from ramankit.files import StrPath, check_output
from ramankit.infer.card import ModelCard

log = logging.getLogger(__name__)

ID_PREFIX = b"ramankit model "  # A checkpoint ends with this and its model's id, as the comment of its zip archive.
HEAD = 4096  # Bytes
OUR_CHECKPOINT = re.compile(rb"PK.*data\.pkl.*format_version.*card", re.DOTALL)
OUR_MODEL = re.compile(rb"\x08.\x12\x08ramankit", re.DOTALL)  # The IR version, then the producer's name
MODEL_ID = re.compile(rb'model_id\x12."([0-9a-f]*)"', re.DOTALL)  # Its entry in the metadata
OUR_CLASS_MAP = re.compile(rb'\{\s*"0": "')
OUR_REPORT = re.compile(rb"<!doctype html>.*ramankit", re.DOTALL | re.IGNORECASE)


class ModelFiles:
    def __init__(self, model: StrPath) -> None:
        self.model = Path(model)
        self.checkpoint, self.class_map, self.report = map(
            self.model.with_suffix, (".pt", ".classes.json", ".report.html")
        )

    def check_writable(self, paths: Iterable[Path], inputs: Iterable[StrPath] = ()) -> None:
        """Each of `paths` may replace only a file of its own kind, which ramankit wrote."""
        if self.model.suffix.lower() == ".pt":
            raise UsageError(f"{self.model}: is a checkpoint's name; a model file's ends in .onnx")
        inputs = list(inputs)
        for path in paths:
            check_output(path, inputs, self.is_ours)

    def is_ours(self, path: Path) -> bool:
        if path == self.report:
            return bool(OUR_REPORT.match(path.read_bytes()))
        pattern = {self.checkpoint: OUR_CHECKPOINT, self.class_map: OUR_CLASS_MAP}.get(path, OUR_MODEL)
        with path.open("rb") as file:
            return bool(pattern.match(file.read(HEAD)))

    def warn_if_mixed(self, card: ModelCard | None = None) -> None:
        """Say so if the files are from different trainings. `card` is the model file's, if that has been opened."""
        with suppress(OSError, ValueError):
            model_id = card.model_id if card else self._model_id()
            if self.is_ours(self.checkpoint) and self._checkpoint_id() != model_id:
                self._warn(self.checkpoint)
        with suppress(OSError, ValueError):
            if (
                card
                and self.is_ours(self.class_map)
                and [*json.loads(self.class_map.read_bytes()).values()] != card.classes
            ):
                self._warn(self.class_map)

    def _warn(self, other: Path) -> None:
        log.warning(
            "%s and %s do not belong together: they are from different trainings, or one was interrupted; "
            "raman-export makes a model file from a checkpoint again",
            *(self.model, other),
        )

    def _checkpoint_id(self) -> str:
        """Without PyTorch, and without reading the file through. Files of release 0.2.0 and before have none."""
        with self.checkpoint.open("rb") as file:
            file.seek(max(0, self.checkpoint.stat().st_size - 128))
            return file.read().partition(ID_PREFIX)[2].decode("ascii")

    def _model_id(self) -> str:
        if not self.is_ours(self.model):
            raise ValueError("not a model file")
        found = MODEL_ID.search(self.model.read_bytes())
        return found[1].decode() if found else ""


def class_map_text(card: ModelCard) -> str:
    return json.dumps(dict(enumerate(card.classes)), ensure_ascii=False, indent=1) + "\n"
