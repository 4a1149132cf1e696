"""raman-train. `train` is the default, and each other module here is the subcommand of its name."""

from collections.abc import Sequence

from ramankit.infer.cli.program import run
from ramankit.train.commands.train import command


def main(arguments: Sequence[str] | None = None) -> int:
    return run(command, "raman-train", arguments)
