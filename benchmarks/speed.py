"""Time everything, or some parts, and rewrite docs/speed.md."""

import argparse
import json
import os
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median

from documenting import markdown, replace_table
from timing import THREADS

from ramankit.models.networks.registry import PUBLISHED

ROOT = Path(__file__).parents[1]
CPU_RUNTIMES = {"onnxruntime": "ORT", "openvino": "OV"}


class Run:
    def __init__(self, path):
        self.contents = json.loads(Path(path).read_text(encoding="utf-8"))

    def all(self, test, **wanted):
        """The parameters, median seconds and extra figures of each matching benchmark."""
        found = (each for each in self.contents["benchmarks"] if each["name"].partition("[")[0] == test)
        records = ((each["params"] or {}) | {"seconds": each["stats"]["median"]} | each["extra_info"] for each in found)
        return [record for record in records if record.items() >= wanted.items()]

    def seconds(self, test, **wanted):
        """The median of its turns."""
        return median(record["seconds"] for record in self.all(test, **wanted))

    def fastest(self, name, kinds, runtimes, single):
        """The best seconds a spectrum, and the record that has it."""
        records = [r for r in self.all("test_file", name=name) if r["kind"] in kinds and r["runtime"] in runtimes]
        best = min((r for r in records if r["batch"] == 1 or not single), key=lambda r: r["seconds"] / r["batch"])
        return best["seconds"] / best["batch"], best


def files(run, kinds, runtimes, peers=("plain",)):
    rows, ratios = [], {True: [], False: []}
    for name in (*PUBLISHED, "default"):
        row = [name]
        for single in (True, False):
            sides = [run.fastest(name, side, runtimes, single) for side in (peers, kinds)]
            for seconds, record in sides:
                choice = ""
                if len(runtimes) > 1:
                    choice = f" ({CPU_RUNTIMES[record['runtime']]}{' int8' * (record['kind'] == 'int8')})"
                elif " " in record["kind"]:
                    choice = f" ({record['kind'].split()[1]})"
                row.append((f"{1e3 * seconds:.3f}" if single else f"{1 / seconds:,.0f}") + choice)
            ratios[single].append(sides[0][0] / sides[1][0])
            row.append(f"**{ratios[single][-1]:.2f}x**")
        rows.append(row)
    means = [f"**{geometric_mean(ratios[single][:-1]):.2f}x**" for single in (True, False)]
    rows.insert(-1, ["geometric mean", "", "", means[0], "", "", means[1]])
    return markdown(["model", "plain, ms", "ours, ms", "ratio", "plain, spectra/s", "ours, spectra/s", "ratio"], rows)


def peak(run):
    def rate(record):
        (counted, *_) = run.all("test_file", name=record["name"], kind=record["kind"], runtime="onnxruntime", batch=1)
        return counted["macs"], counted["macs"] * record["batch"] / record["seconds"] / 1e9

    _, highest = max(map(rate, run.all("test_file", kind="product")))
    rows = [["a lone product", "", f"{highest:.0f}", ""]]
    for name in (*PUBLISHED, "default"):
        macs, reached = rate(run.fastest(name, ["float32"], ["onnxruntime"], single=False)[1])
        rows.append([name, f"{macs:,}", f"{reached:.0f}", f"{reached / highest:.0%}"])
    return markdown(["float32 file", "MACs executed", "GMAC/s", "share"], rows)


def training(run):
    rows, ratios = [], []
    for case in run.all("test_epoch", side="ramankit", turn=0):
        name, device = case["name"], case["device"]
        textbook, ours = (run.seconds("test_epoch", side=s, name=name, device=device) for s in ("textbook", "ramankit"))
        ratios += [textbook / ours] * (device == "cpu")
        figures = f"{textbook:.2f}", f"{ours:.2f}", f"**{textbook / ours:.2f}x**"
        rows.append([name, device, case["batch"], f"{case['spectra']:,}", *figures])
    rows.append(["geometric mean", "cpu", "", "", "", "", f"**{geometric_mean(ratios):.2f}x**"])
    return markdown(["network", "device", "batch", "spectra", "textbook, s", "ours, s", "ratio"], rows)


def earlier_training(run):
    sides = [run.all("test_default_training", side=side)[0] for side in ("earlier", "ours")]
    rows = [
        [title, *compared(*(side[key] for side in sides))]
        for title, key in (("`raman-train`, s", "seconds"), ("the file, MB", "mb"))
    ]
    return markdown(["the default recipe", "earlier", "now", "ratio"], rows)


def earlier_files(run):
    def milliseconds(name, side, batches):
        return 1e3 * min(run.seconds("test_release_file", name=name, side=side, batch=size) / size for size in batches)

    def best(name, **wanted):
        batches = {turn["batch"] for turn in run.all("test_release_file", name=name, **wanted)}
        return compared(*(milliseconds(name, side, batches) for side in ("earlier", "ours")))

    rows = [[name, *best(name, batch=1), *best(name)] for name in ("default", "without mixtures", *PUBLISHED)]
    return markdown(["ms a spectrum", "alone: earlier", "now", "ratio", "in a batch: earlier", "now", "ratio"], rows)


def compared(old, new):
    return f"{old:.3g}", f"{new:.3g}", f"**{old / new:.2f}x**"


def interfaces(run):
    def row(job, ours, beside, theirs):
        return [job, f"{1e3 * ours:,.2f}", beside, f"{1e3 * theirs:,.2f}", f"{ours / theirs:.2f}"]

    rows = [
        row(
            f"cold start, one spectrum, {name}",
            run.seconds("test_cold_start", name=name),
            "`import numpy, onnxruntime`",
            run.seconds("test_cold_start", name="imports"),
        )
        for name in ("ramannet", "sanet", "default")
    ]
    small, large, parsing, arrow, model = (
        run.seconds("test_streaming", job=job) for job in (20_000, 200_000, "parsing", "pyarrow", "model")
    )
    peaks = [max(record["peak_mb"] for record in run.all("test_streaming", job=job)) for job in (20_000, 200_000)]
    job = f"`raman-infer`, 200,000 spectra, ramannet (peak {peaks[1]:.0f} MB)"
    rows += [
        row(job, large, f"20,000 spectra (peak {peaks[0]:.0f} MB)", small),
        row("the same", large, "our parsing alone + the model alone", parsing + model),
        row("the same", large, "`pyarrow.csv.read_csv` + the model alone", arrow + model),
    ]
    for name, count in product(("ramannet", "default"), (1, 2_000)):
        ours, bare = (
            run.seconds("test_python", interface=side, name=name, count=count) for side in ("Classifier", "bare file")
        )
        rows.append(row(f"`predict`, {count:,} on another axis, {name}", ours, "a bare session", bare))
    for job, test, key, peer in (
        ("reading 5,000 two-column files", "test_folder", "reader", "numpy.loadtxt"),
        ("reading a wide CSV of 20,000", "test_wide_csv", "reader", "pyarrow"),
        ("resampling 2,000", "test_resampling", "method", "numpy.interp"),
    ):
        rows.append(row(job, run.all(test)[0]["seconds"], f"`{peer}`", run.seconds(test, **{key: peer})))
    return markdown(["job", "ms", "beside", "ms", "ours / theirs"], rows)


def commands(run):
    names = {"model": "M.onnx", "checkpoint": "M.pt", "data": "DATA", "out": "OUT"}
    return markdown(
        ["command", "s"], [[f"`{r['line'].format(**names)}`", f"{r['seconds']:.1f}"] for r in run.all("test_command")]
    )


def machine(run):
    cpu, system = (run.contents["machine_info"][key] for key in ("cpu", "system"))
    vectors = "AVX-512" if "avx512f" in cpu["flags"] else "no AVX-512 or bfloat16"
    return f"Measured on {cpu['count']} cores of {cpu['brand_raw']} with {vectors}, under {system}."


PARTS = {  # The benchmarks that run together, and their tables
    "models": (
        ["test_models.py"],
        {
            "machine": machine,
            "peers": partial(files, kinds=["float32", "int8"], runtimes=CPU_RUNTIMES),
            "float32": partial(files, kinds=["float32"], runtimes=["onnxruntime"]),
            "int8": partial(files, kinds=["int8"], runtimes=["onnxruntime"], peers=["plain static", "plain dynamic"]),
            "peak": peak,
        },
    ),
    "training": (["test_training.py"], {"training": training}),
    "earlier": (["test_earlier.py"], {"earlier training": earlier_training, "earlier files": earlier_files}),
    "commands": (["test_commands.py", "test_reading.py"], {"interfaces": interfaces, "commands": commands}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--earlier", nargs=2, type=Path, metavar=("VENV", "DATA"), help="for the part of that name")
    arguments, options = parser.parse_args(), ["-q", "--benchmark-quiet"]
    if arguments.earlier:
        environment, spectra = (path.absolute() for path in arguments.earlier)
        options += [f"--earlier={environment}", f"--spectra={spectra}"]
    elif "earlier" in arguments.parts:
        parser.error("the part earlier needs --earlier")
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(THREADS))
    (ROOT / "build").mkdir(exist_ok=True)
    for part in arguments.parts or [part for part in PARTS if part != "earlier" or arguments.earlier]:
        (sources, tables), path = PARTS[part], ROOT / f"build/{part}.json"
        command = [sys.executable, "-m", "pytest", *sources, *options, f"--benchmark-json={path}"]
        subprocess.run(command, cwd=ROOT / "benchmarks", env=os.environ | threads, check=True)
        for name, table in tables.items():
            replace_table("speed.md", name, table(Run(path)))


if __name__ == "__main__":
    main()
