"""raman-train benchmark"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ramankit.errors import UsageError
from ramankit.infer.cli import options
from ramankit.infer.cli.options import PATH, PATH_AS_TYPED, option, positive_float, positive_int
from ramankit.infer.cli.program import Command
from ramankit.models.networks.registry import PUBLISHED
from ramankit.text import counted
from ramankit.train.settings import PRECISIONS, RECIPES, Settings

log = logging.getLogger(__name__)

MODELS = (*PUBLISHED, "svc", "forest")


class ListCommand(Command):
    """Reads `--tasks a b` as `--tasks a --tasks b`, since click's options take a fixed number of values."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        lists = {flag for parameter in self.params if parameter.multiple for flag in parameter.opts}
        spelled_out: list[str] = []
        flag = ""
        for word in args:
            if word.startswith("-"):
                flag = word
            elif flag in lists and spelled_out[-1] != flag:
                spelled_out.append(flag)
            spelled_out.append(word)
        return super().parse_args(ctx, spelled_out)


@click.command(cls=ListCommand)
@option("--data", type=PATH, metavar="DIR", help="a folder with the data sets anywhere under it")
@option("--out", type=PATH, required=True, metavar="DIR", help="the results folder")
@option(
    "--tasks",
    "task_names",
    type=PATH_AS_TYPED,
    multiple=True,
    metavar="NAME...",
    help="mlrod, bacteria-30, bacteria-8, api (default: these four), or your own TOML files",
)
@option(
    "--models",
    "--model",
    "model_names",
    multiple=True,
    metavar="NAME...",
    help=f"{', '.join(MODELS)} (default: these seven), plsda, or package.module:Class; "
    "in the robust recipe also auto and linear",
)
@option("--runs", type=positive_int, default=1, metavar="N", help="runs at the best grid point")
@option("--published-grid", is_flag=True, help="skip the search, and take the authors' best grid points")
@option("--batch-size", type=positive_int, metavar="N", help="fixes this side of the networks' grid")
@option("--lr", type=positive_float, metavar="X", help="fixes this side of the networks' grid")
@option("--epochs", type=positive_int, metavar="N", help="at most so many in each stage (the paper: 40)")
@option("--recipe", choices=RECIPES, default="paper")
@option("--precision", choices=PRECISIONS, default="float32")
@option("--seed", default=0, metavar="N", help="of run 1; later runs count up from it")
@options.device
@option("--ray", metavar="local|ADDRESS", help="spread the trials over this machine, or over a Ray cluster")
@option("--threads", type=positive_int, metavar="N", help="for each trial (default: one for each core; 1 with --ray)")
def command(
    data: Path | None,
    out: Path,
    task_names: tuple[str, ...],
    model_names: tuple[str, ...],
    runs: int,
    published_grid: bool,
    ray: str | None,
    threads: int | None,
    **choices: Any,
) -> int:
    """Run the published benchmark, or compare all models on your own spectra.

    Run it again to go on where it stopped: a finished trial is never repeated. The tables go to standard output, and
    results.csv, report.html and each model's ONNX file to --out.
    """
    from ramankit.infer.benchmark.results import read_results
    from ramankit.infer.benchmark.tables import describe
    from ramankit.infer.report import benchmark_report
    from ramankit.spectra.collection import as_list
    from ramankit.train.benchmark.experiment import Experiment
    from ramankit.train.benchmark.folder import claim
    from ramankit.train.benchmark.runner import Benchmark
    from ramankit.train.benchmark.tasks import PAPER_TASKS, load_task
    from ramankit.train.compute import choose_device

    tasks = [load_task(name) for name in _names(as_list(task_names) or PAPER_TASKS)]
    models = [name if ":" in name else name.lower() for name in _names(model_names or MODELS)]
    if data is None and any(task.published for task in tasks):
        raise UsageError("the paper's tasks need --data, the folder that `raman-train fetch` filled")
    if data and not data.is_dir():
        raise UsageError(f"{data}: no such folder; `raman-train fetch` downloads the paper's data sets")
    settings = Settings(**choices)
    experiment = Experiment(tasks, list(dict.fromkeys(models)), settings, out, data, runs, published_grid, ray, threads)
    if ray in (None, "local"):
        choose_device(settings.device)  # Once, rather than as the failure of every trial.

    with claim(out) as folder:
        failures = Benchmark(experiment, folder).run()
        print(describe(read_results(out)))
        benchmark_report(out)
    log.info("the results are in %s", out)
    if failures:
        log.error("%s failed; the same command tries only those again", counted(failures, "trial"))
    return 1 if failures else 0


def _names(given: Sequence[str]) -> list[str]:
    """Names apart, or joined by commas."""
    names = (name for text in given for name in ([text] if Path(text).is_file() else text.split(",")))
    return list(dict.fromkeys(filter(None, map(str.strip, names))))
