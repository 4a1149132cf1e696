"""Download the paper's data sets, for `raman-train benchmark`.

Files that are already anywhere under --data are checked and kept. Where a site wants a browser, the command
lists the files to download and the folder to put them in.
"""

import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ramankit.errors import RamanError

log = logging.getLogger(__name__)

NAMES = {"mlrod": "mlrod", "api": "api"} | dict.fromkeys(
    ("bacteria-id", "bacteria", "bacteria-30", "bacteria-8"), "bacteria-id"
)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "datasets",
        nargs="+",
        type=str.lower,
        choices=[*NAMES, "all"],
        metavar="DATASET",
        help="mlrod, bacteria-id, api or all",
    )
    add("--data", type=Path, default=Path("data"), metavar="DIR", help="where to keep them (default: data)")


def run(options: Namespace) -> int:
    from ramankit.train.datasets import DATASETS
    from ramankit.train.datasets.fetching import fetch

    status = 0
    for name in DATASETS if "all" in options.datasets else dict.fromkeys(map(NAMES.__getitem__, options.datasets)):
        try:
            fetch(DATASETS[name], options.data)
            print(f"{name} ({DATASETS[name].credit}) is complete under {options.data}")
        except RamanError as error:
            log.error("%s", error)
            status = 1
    return status
