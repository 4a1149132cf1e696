"""Types, arguments and options that several commands share."""

import glob
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ramankit.infer.cli.program import DefaultCommand
from ramankit.spectra.options import LabelSource, ReadOptions

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Function = Callable[..., int]


def positive_float(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:  # click's FloatRange lets NaN through.
            return float(text)
    raise click.BadParameter(f"{text!r} is not a positive number")


def positive_int(text: str | int) -> int:
    if not str(text).isdecimal() or int(text) < 1:
        raise click.BadParameter(f"{text!r} is not a positive whole number")
    return int(text)


# These only complete file names. Whoever opens a path says what is wrong with it.
PATH = click.Path(readable=False, path_type=Path)
PATH_AS_TYPED = click.Path(readable=False)


def option(*flags: str, **settings: Any) -> Callable[[Function], Function]:
    """`click.option`, which shows the default, and takes `choices`."""
    if choices := settings.pop("choices", None):
        settings["type"] = click.Choice(choices)
    return click.option(*flags, show_default=True, **settings)


def paths(name: str, metavar: str) -> Callable[[Function], Function]:
    """One or more paths as arguments."""
    return click.argument(name, nargs=-1, required=True, metavar=f"{metavar}...", shell_complete=_complete_path)


def _complete_path(ctx: click.Context, parameter: click.Parameter, start: str) -> "list[CompletionItem]":
    from click.shell_completion import CompletionItem

    first = not ctx.params.get(parameter.name or "")
    subcommands = ctx.command.subcommands() if first and isinstance(ctx.command, DefaultCommand) else {}
    if names := [name for name in subcommands if name.startswith(start)]:
        # A shell completes either words or files, so files that start like a subcommand are given as words.
        return list(map(CompletionItem, names + sorted(glob.glob(f"{start}*"))))  # noqa: PTH207
    return PATH.shell_complete(ctx, parameter, start)


device = option("--device", choices=("auto", "cpu", "cuda"), default="auto", help="auto takes CUDA if it works")
threads = option("--threads", type=positive_int, metavar="N", help="CPU threads (default: one for each core)")
table_or_json = option("--format", "style", choices=("table", "json"), default="table")
threshold = option(
    "--threshold",
    type=positive_float,
    metavar="X",
    help="novelty above which the answer is unknown; lower is stricter (raman-infer inspect lists choices)",
)

READING = (
    option("--laser", type=positive_float, metavar="NM", help="laser wavelength, to convert an axis in nm"),
    option(
        "--axis", type=PATH_AS_TYPED, metavar="FILE", help="each pixel's shift, for files with a pixel axis or none"
    ),
    option("--unit", choices=("cm-1", "nm", "pixel"), help="of the axis, where a file states none or the wrong one"),
    option("--layout", choices=("rows", "columns"), help="whether a table has one spectrum a row or a column"),
    option("--decimal", choices=("point", "comma"), help="the decimal mark, where 1,234 could be read two ways"),
    option("--shift-column", metavar="NAME", help="column (name, or number from 1) or variable that holds the axis"),
    option("--intensity-column", metavar="NAME", help="column (name, or number from 1) or variable with intensities"),
    option("--label-column", metavar="NAME", help="column with the classes (default: label)"),
    option("--group-column", metavar="NAME", help="column with the patient, specimen or day (default: group)"),
    option(
        "--labels-from",
        choices=get_args(LabelSource),
        help="whose names are the classes: the folders given, their subfolders or the files (default: by the layout)",
    ),
)


def reading(function: Function) -> Function:
    """Add the options for reading files, which reach the function as one `reading: ReadOptions`."""

    @wraps(function)
    def with_reading(**given: Any) -> int:
        options = ReadOptions(**{field.name: given.pop(field.name) for field in fields(ReadOptions)})
        return function(reading=options, **given)

    decorated: Function = with_reading
    for add in reversed(READING):
        decorated = add(decorated)
    return decorated
