"""A click command with subcommands beside it, run with plain messages and errors without tracebacks."""

import errno
import io
import logging
import os
import pkgutil
import re
import stat
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click

from ramankit import __version__
from ramankit.errors import RamanError
from ramankit.text import printable

log = logging.getLogger("ramankit")

DISTRIBUTION_OF_MODULE = {"sklearn": "scikit-learn"}


class Command(click.Command):
    """Its function returns the exit status, and imports anything heavy itself, so that `--help` is instant."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.context_settings.update(help_option_names=["-h", "--help"], max_content_width=120)
        click.version_option(__version__, message="ramankit %(version)s")(self)

    def invoke(self, ctx: click.Context) -> int:
        try:
            status = int(super().invoke(ctx))
            sys.stdout.flush()
            return status
        except RamanError as error:
            log.error("%s", error)
            return error.exit_status
        except ModuleNotFoundError as error:
            if not (extra := extra_with(error.name or "")):
                raise
            advice = f'In the ramankit folder, run: pip install ".[{extra}]"'
            log.error("%s needs the %s extra. %s", ctx.command_path, extra, advice)
            return 2
        except KeyboardInterrupt:
            return 130
        except OSError as error:
            if _is_closed_pipe(error):
                # Python flushes standard output again on exit, and would complain.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                return 141
            log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
            return 1


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to one as an invalid argument."""
    on_windows = os.name == "nt" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (on_windows and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode))


class DefaultCommand(Command):
    """What runs unless the first argument names another module of its package, whose `command` then runs.

    A `click.Group` would want a subcommand's name first, and `raman-infer FILE` has none.
    """

    def subcommands(self) -> dict[str, str]:
        """The module of each subcommand."""
        package, _, own = self.callback.__module__.rpartition(".")
        names = (module.name for module in pkgutil.iter_modules(import_module(package).__path__))
        return {name: f"{package}.{name}" for name in names if name != own}

    def make_context(
        self, info_name: str | None, args: list[str], parent: click.Context | None = None, **extra: Any
    ) -> click.Context:
        if args and (module := self.subcommands().get(args[0])):
            command: Command = import_module(module).command
            return command.make_context(f"{info_name} {args[0]}", args[1:], parent, **extra)
        ctx = super().make_context(info_name, args, parent, **extra)
        paths = next(ctx.params[str(each.name)] for each in self.params if isinstance(each, click.Argument))
        if not ctx.resilient_parsing and paths[0] in self.subcommands() and not os.path.lexists(paths[0]):
            raise click.UsageError(f"{paths[0]} must come before any option: {info_name} {paths[0]} ...", ctx)
        return ctx

    def invoke(self, ctx: click.Context) -> int:
        return super().invoke(ctx) if ctx.command is self else int(ctx.command.invoke(ctx))

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Other commands, each with its own --help"):
            formatter.write_dl(
                [
                    (f"{ctx.command_path} {name}", import_module(module).command.get_short_help_str(120))
                    for name, module in self.subcommands().items()
                ]
            )


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
        return prefix + printable(record.getMessage())


def run(command: Command, program: str, arguments: Sequence[str] | None) -> int:
    """Run a command, with its messages on standard error, and return the exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        # The readers expand wildcards. click would also take $ and % in a file's name for variables.
        return int(command.main(arguments, program, standalone_mode=False, windows_expand_args=False))
    except click.UsageError as error:
        if error.ctx:
            log.info("%s (--help says more)", error.ctx.get_usage())
        log.error("%s", " ".join(error.format_message().split()))
        return error.exit_code
    except click.Abort:
        return 130
    finally:
        log.removeHandler(handler)


def extra_with(module: str) -> str | None:
    """The first of ramankit's extras that installs a module, by the package's own metadata."""
    from importlib.metadata import requires

    package = module.partition(".")[0]
    name = re.escape(DISTRIBUTION_OF_MODULE.get(package, package)).replace("_", "[-_]")
    pattern = re.compile(rf"{name}(?![\w.-]).*extra == .([\w-]+)", re.IGNORECASE)
    return next((match[1] for line in requires("ramankit") or () if (match := pattern.match(line))), None)
