"""Options that several subcommands share."""

from argparse import ArgumentParser

from ramankit.command import add_device, positive_float, positive_int


def add_runtime(parser: ArgumentParser) -> None:
    add_device(parser)
    parser.add_argument("--threads", type=positive_int, metavar="N", help="CPU threads (default: one for each core)")


def add_threshold(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--threshold",
        type=positive_float,
        metavar="X",
        help="novelty above which the answer is unknown; lower is stricter (raman-infer inspect lists choices)",
    )
