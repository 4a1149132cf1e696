"""A task, as a TOML file describes it. The paper's four are such files too."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from ramankit.errors import UsageError
from ramankit.infer.benchmark.results import Point
from ramankit.spectra.options import ReadOptions

PAPER_FOLDER = Path(__file__).with_name("paper_tasks")
PAPER_TASKS = ("mlrod", "bacteria-30", "bacteria-8", "api")

Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SubsetDescription(_Strict):
    files: Texts = []  # Without any, spectra are held out from `train`.
    relabel: dict[str, str] = {}  # Renames the labels alone.
    merge: dict[str, str] = {}  # Renames labels and best matches.


class Task(_Strict):
    """docs/benchmark.md explains each key."""

    name: Text
    folder: Path
    dataset: Literal["mlrod", "bacteria-id", "api"] | None = None
    train: Texts = Field(min_length=1)
    finetune: Texts = []
    subsets: dict[str, SubsetDescription] = Field({"test": SubsetDescription()}, min_length=1)
    range: tuple[float, float] | None = None
    points: Annotated[int, Field(ge=2, le=65_536)] | Literal["stored"] = 1024
    descending: bool = False
    relabel: dict[str, str] = {}
    ignore: Texts = []
    per_class: int | None = Field(None, ge=1)
    folds: int | None = Field(None, ge=2)
    read: ReadOptions = ReadOptions()
    published_grid: dict[str, Point] = {}

    @field_validator("range")
    @classmethod
    def _ascends(cls, limits: tuple[float, float]) -> tuple[float, float]:
        return min(limits), max(limits)

    @model_validator(mode="after")
    def _has_an_axis(self) -> Self:
        if self.range and (self.points == "stored" or self.range[0] == self.range[1]):
            raise ValueError('range needs two different shifts, and cannot go with points = "stored"')
        return self

    @property
    def scored_subsets(self) -> dict[str, SubsetDescription]:
        """Cross-validation takes the place of the default test set."""
        return {} if self.folds and "subsets" not in self.model_fields_set else self.subsets

    @property
    def published(self) -> bool:
        return self.folder == PAPER_FOLDER


def load_task(name: str) -> Task:
    """One of the paper's tasks by name, or a user's by the path of its TOML file."""
    path = PAPER_FOLDER / f"{name.lower()}.toml" if name.lower() in PAPER_TASKS else Path(name)
    if not path.is_file():
        raise UsageError(f"{name}: is neither a TOML file nor one of {', '.join(PAPER_TASKS)}")
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        task = Task.model_validate({"name": path.stem, **keys, "folder": path.parent})
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        raise UsageError(
            f"{path}: {'; '.join(faults)}".replace("Extra inputs are not permitted", "unknown key")
        ) from None
    except ValueError as error:
        raise UsageError(f"{path}: is not valid TOML in UTF-8: {error}") from error
    if task.name.lower() in PAPER_TASKS and not task.published:
        raise UsageError(f'{path}: {task.name} is the name of a task in the paper; add a line name = "..."')
    return task
