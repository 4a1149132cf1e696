"""raman-infer. `classify` is the default, and each other module here is the subcommand of its name."""

from collections.abc import Sequence

from ramankit.infer.cli.program import run
from ramankit.infer.commands.classify import command


def main(arguments: Sequence[str] | None = None) -> int:
    return run(command, "raman-infer", arguments)
