"""Run the published benchmark, or compare all models on your own spectra.

Run it again to go on where it stopped: a finished trial is never repeated. The tables go to standard output, and
results.csv, report.html and each model's ONNX file to --out.
"""

import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from ramankit.command import add_device, positive_float, positive_int
from ramankit.errors import UsageError
from ramankit.models.registry import PUBLISHED
from ramankit.text import counted
from ramankit.train.settings import PRECISIONS, RECIPES, Settings

log = logging.getLogger(__name__)

MODELS = (*PUBLISHED, "svc", "forest")
SETTINGS = ("recipe", "seed", "epochs", "batch_size", "lr", "device", "precision")


def add_arguments(parser: ArgumentParser) -> None:
    def add_list(*flags: str, help: str) -> None:
        parser.add_argument(*flags, nargs="+", action="extend", metavar="NAME", help=help)

    add = parser.add_argument
    add("--data", type=Path, metavar="DIR", help="a folder with the data sets anywhere under it")
    add("--out", type=Path, required=True, metavar="DIR", help="the results folder")
    add_list("--tasks", help="mlrod, bacteria-30, bacteria-8, api (default: these four), or your own TOML files")
    add_list("--models", "--model", help=f"{', '.join(MODELS)} (default: these seven), or package.module:Class")
    add("--runs", type=positive_int, default=1, metavar="N", help="runs at the best grid point (default: 1)")
    add("--published-grid", action="store_true", help="skip the search, and take the authors' best grid points")
    add("--batch-size", type=positive_int, metavar="N", help="fixes this side of the networks' grid")
    add("--lr", type=positive_float, metavar="X", help="fixes this side of the networks' grid")
    add("--epochs", type=positive_int, metavar="N", help="at most so many in each stage (the paper: 40)")
    add("--recipe", choices=RECIPES, default="paper", help="default: %(default)s")
    add("--precision", choices=PRECISIONS, default="float32", help="default: %(default)s")
    add("--seed", type=int, default=0, metavar="N", help="of run 1; later runs count up from it")
    add_device(parser)
    add("--ray", metavar="local|ADDRESS", help="spread the trials over this machine, or over a Ray cluster")
    add("--threads", type=positive_int, metavar="N", help="for each trial (default: one for each core; 1 with --ray)")


def run(options: Namespace) -> int:
    from ramankit.infer.report import benchmark_report
    from ramankit.infer.results import read_results
    from ramankit.infer.tables import describe
    from ramankit.train.benchmark.folder import claim
    from ramankit.train.benchmark.plan import Plan
    from ramankit.train.benchmark.runner import Runner
    from ramankit.train.benchmark.tasks import PAPER_TASKS, load_task
    from ramankit.train.compute import choose_device

    tasks = [load_task(name) for name in _names(options.tasks or PAPER_TASKS)]
    models = [name if ":" in name else name.lower() for name in _names(options.models or MODELS)]
    if options.data is None and any(task.published for task in tasks):
        raise UsageError("the paper's tasks need --data, the folder that `raman-train fetch` filled")
    if options.data and not options.data.is_dir():
        raise UsageError(f"{options.data}: no such folder; `raman-train fetch` downloads the paper's data sets")
    settings = Settings(**{name: getattr(options, name) for name in SETTINGS})
    choices = {name: getattr(options, name) for name in ("out", "data", "runs", "published_grid", "ray", "threads")}
    plan = Plan(tasks, list(dict.fromkeys(models)), settings, **choices)
    if options.ray in (None, "local"):
        choose_device(options.device)  # Once, rather than as the failure of every trial.

    with claim(options.out) as folder:
        failures = Runner(plan, folder).run()
        print(describe(read_results(options.out)))
        benchmark_report(options.out)
    log.info("the results are in %s", options.out)
    if failures:
        log.error("%s failed; the same command tries only those again", counted(failures, "trial"))
    return 1 if failures else 0


def _names(given: Sequence[str]) -> list[str]:
    """Names apart, or joined by commas."""
    names = (name for text in given for name in ([text] if Path(text).is_file() else text.split(",")))
    return list(dict.fromkeys(filter(None, map(str.strip, names))))
