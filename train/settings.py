"""The choices that shape a training run."""

from dataclasses import dataclass

from ramankit.errors import UsageError

RECIPES = ("robust", "paper", "library")
PRECISIONS = ("auto", "float32", "bfloat16")
MAX_ERROR = 0.05
LARGEST_SEED = 2**32 - 1


@dataclass(frozen=True)
class Settings:
    """None leaves a choice to the recipe."""

    model: str | None = None
    recipe: str = "robust"
    seed: int = 0
    epochs: int | None = None
    batch_size: int | None = None
    lr: float | None = None
    device: str = "auto"
    precision: str = "auto"  # auto is mixed bfloat16 where the hardware has it
    descending: bool = False  # The network sees the points from the highest shift down
    progress: bool = True
    max_error: float = MAX_ERROR  # Of the answers that are ok
    simulated: bool = False
    mixtures: bool | None = None  # None: if sums of the classes come apart

    def __post_init__(self) -> None:
        for name, choices in (("recipe", RECIPES), ("precision", PRECISIONS), ("device", ("auto", "cpu", "cuda"))):
            if getattr(self, name) not in choices:
                raise UsageError(f"unknown {name} {getattr(self, name)!r}: choose from {', '.join(choices)}")
        if self.recipe == "library" and self.model not in (None, "library"):
            raise UsageError(f"a library trains no network, so it cannot use {self.model}; leave out the model")
        if self.batch_size is not None and self.batch_size < 2:
            raise UsageError("the batch size must be at least 2, for batch normalisation")
        if not 0 <= self.seed <= LARGEST_SEED:
            raise UsageError(f"the seed must lie between 0 and {LARGEST_SEED}")
        if not all(value is None or value > 0 for value in (self.epochs, self.lr)):
            raise UsageError("the epochs and the learning rate must be positive")
        if not 0 < self.max_error <= 1:
            raise UsageError(
                f"the largest error must be a share above 0 and at most 1, such as 0.05, not {self.max_error}"
            )
        if self.mixtures and self.recipe == "paper":
            raise UsageError("the paper's recipe cannot report mixtures; use the robust recipe or a library")
        if self.model and ":" not in self.model:
            object.__setattr__(self, "model", self.model.lower())
