"""Measure the size and speed of model files."""

import json
from argparse import ArgumentParser, Namespace

from ramankit.infer.commands.arguments import add_runtime
from ramankit.text import table

TITLES = {
    "architecture": ("architecture", ""),
    "device": ("device", ""),
    "bytes": ("bytes", ","),
    "parameters": ("parameters", ","),
    "macs": ("MACs, as in Table 1", ","),
    "executed_macs": ("MACs executed", ","),
    "latency_median_ms": ("median latency, ms", ".3f"),
    "latency_p99_ms": ("p99 latency, ms", ".3f"),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="NAME.onnx")
    parser.add_argument("--format", choices=("table", "json"), default="table")
    add_runtime(parser)


def run(options: Namespace) -> int:
    from ramankit.infer.profiling import BATCH_SIZES, profile

    profiles = [profile(path, options.device, options.threads) for path in options.models]
    if options.format == "json":
        print(json.dumps(profiles))
        return 0
    rows = [["model", *options.models]]
    rows += [[title, *(format(p[key], style) for p in profiles)] for key, (title, style) in TITLES.items()]
    rows += [[f"spectra/s at batch {n}", *(f"{p['throughput'][n]:,.0f}" for p in profiles)] for n in BATCH_SIZES]
    print(table(rows))
    return 0
