"""raman-infer profile"""

import json

import click

from ramankit.infer.cli import options
from ramankit.infer.cli.program import Command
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


@click.command(cls=Command)
@options.paths("models", "NAME.onnx")
@options.table_or_json
@options.device
@options.threads
def command(models: tuple[str, ...], style: str, device: str, threads: int | None) -> int:
    """Measure the size and speed of model files."""
    from ramankit.infer.profiling import BATCH_SIZES, profile
    from ramankit.spectra.collection import as_list

    models = tuple(as_list(models))
    profiles = [profile(path, device, threads) for path in models]
    if style == "json":
        print(json.dumps(profiles))
        return 0
    rows = [["model", *models]]
    rows += [[title, *(format(p[key], style) for p in profiles)] for key, (title, style) in TITLES.items()]
    rows += [[f"spectra/s at batch {n}", *(f"{p['throughput'][n]:,.0f}" for p in profiles)] for n in BATCH_SIZES]
    print(table(rows))
    return 0
