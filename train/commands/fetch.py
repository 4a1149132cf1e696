"""raman-train fetch"""

import logging
from pathlib import Path

import click

from ramankit.errors import RamanError
from ramankit.infer.cli.options import PATH, option
from ramankit.infer.cli.program import Command

log = logging.getLogger(__name__)

NAMES = {"mlrod": "mlrod", "api": "api"} | dict.fromkeys(
    ("bacteria-id", "bacteria", "bacteria-30", "bacteria-8"), "bacteria-id"
)


@click.command(cls=Command)
@click.argument(
    "datasets", nargs=-1, required=True, type=click.Choice([*NAMES, "all"], case_sensitive=False), metavar="DATASET..."
)
@option("--data", type=PATH, default="data", metavar="DIR", help="where to keep them")
def command(datasets: tuple[str, ...], data: Path) -> int:
    """Download the paper's data sets, for `raman-train benchmark`.

    DATASET is mlrod, bacteria-id, api or all. Files that are already anywhere under --data are checked and kept. Where
    a site wants a browser, the command lists the files to download and the folder to put them in.
    """
    from ramankit.train.datasets import DATASETS
    from ramankit.train.datasets.fetching import fetch

    status = 0
    for name in DATASETS if "all" in datasets else dict.fromkeys(map(NAMES.__getitem__, datasets)):
        try:
            fetch(DATASETS[name], data)
            print(f"{name} ({DATASETS[name].credit}) is complete under {data}")
        except RamanError as error:
            log.error("%s", error)
            status = 1
    return status
