"""What a user can say about a file that the file does not say itself. Imports nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from ramankit.files import StrPath

Unit = Literal["cm-1", "nm", "pixel"]
LabelSource = Literal["folder", "subfolder", "filename"]


@dataclass(frozen=True)
class ReadOptions:
    """docs/files.md describes each field, as the option of the same name."""

    laser: float | None = None
    axis: StrPath | None = None
    unit: Unit | None = None
    layout: Literal["rows", "columns"] | None = None
    decimal: Literal["point", "comma"] | None = None
    shift_column: str | None = None
    intensity_column: str | None = None
    label_column: str | None = None
    group_column: str | None = None
    labels_from: LabelSource | None = None
