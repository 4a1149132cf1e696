"""raman-train: one module for each subcommand."""

from collections.abc import Sequence

from ramankit.command import dispatch


def main(arguments: Sequence[str] | None = None) -> int:
    subcommands = {name: f"{__name__}.{name}" for name in ("demo", "fetch", "benchmark")}
    return dispatch("raman-train", f"{__name__}.train", subcommands, arguments)
