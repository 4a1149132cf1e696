"""raman-infer: one module for each subcommand."""

from collections.abc import Sequence

from ramankit.command import dispatch


def main(arguments: Sequence[str] | None = None) -> int:
    subcommands = {name: f"{__name__}.{name}" for name in ("evaluate", "profile", "inspect", "convert")}
    return dispatch("raman-infer", f"{__name__}.classify", subcommands, arguments)
