"""What the three commands share: subcommands, messages, and errors without tracebacks."""

import io
import logging
import math
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Mapping, Sequence
from importlib import import_module

from ramankit import __version__
from ramankit.errors import RamanError
from ramankit.text import printable

EXTRA_OF_MODULE = {
    "torch": "train",
    "sklearn": "train",
    "ptflops": "train",
    "pooch": "train",
    "matplotlib": "plot",
    "ray": "ray",
}
log = logging.getLogger("ramankit")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "" if record.levelno < logging.WARNING else f"{record.levelname.lower()}: "
        return prefix + printable(record.getMessage())


def dispatch(program: str, default: str, subcommands: Mapping[str, str], arguments: Sequence[str] | None) -> int:
    """Run the module that the first argument names, or the default one, and return the exit status.

    A command module has a docstring, `add_arguments(parser)` and `run(options) -> int`. It imports
    anything heavy inside `run`, so that `--help` is instant and works without the extras.
    """
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if arguments and arguments[0] in subcommands:
        program, default = f"{program} {arguments[0]}", subcommands[arguments.pop(0)]
    command = import_module(default)
    parser = ArgumentParser(program, description=command.__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--version", action="version", version=f"ramankit {__version__}")
    command.add_arguments(parser)
    options = parser.parse_intermixed_args(arguments)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        status = int(command.run(options))
        sys.stdout.flush()
        return status
    except RamanError as error:
        log.error("%s", error)
        return error.exit_status
    except ModuleNotFoundError as error:
        extra = EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        log.error('%s needs the %s extra. In the ramankit folder, run: pip install ".[%s]"', program, extra, extra)
        return 2
    except BrokenPipeError:
        # Python flushes standard output again on exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    finally:
        log.removeHandler(handler)


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a positive number")
    return float(text)


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device", choices=("auto", "cpu", "cuda"), default="auto", help="auto, the default, takes CUDA if it works"
    )
