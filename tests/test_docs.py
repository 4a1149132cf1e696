"""The docs' commands and Python blocks run as they are written, page by page, on small simulated files."""

import io
import re
import runpy
import shutil
import struct
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from documenting import code_blocks, command_lines
from spectra_samples import columns, save, save_wdf

from ramankit.export import command as raman_export
from ramankit.infer import commands as raman_infer
from ramankit.infer.commands import classify
from ramankit.spectra import Spectra, write
from ramankit.train import commands as raman_train
from ramankit.train import fit, loop, paper, saving
from ramankit.train.benchmark import baselines
from ramankit.train.commands import benchmark, train
from ramankit.train.recipes import RECIPES
from ramankit.train.robust import recipe as robust
from ramankit.train.simulation import simulate_polymers

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MAINS = {"raman-train": raman_train.main, "raman-export": raman_export.main, "raman-infer": raman_infer.main}
COMMANDS = {"raman-train": train.command, "raman-export": raman_export.command, "raman-infer": classify.command}
# These need the network, the paper's data or other hardware; the demo has a test of its own.
ONLY_PARSED = {"fetch", "--data", "--ray", "cuda", "demo"}
AXIS = np.linspace(200, 3200, 601)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def polymers(per_class, seed):
    return simulate_polymers(per_class, seed, ["PE", "PET", "PP"], instruments=6, axis=AXIS)


def train_by_default(patch, model):
    def recipe(stages, settings, pretrained):
        return robust.train(stages, replace(settings, model=settings.model or model), pretrained)

    patch.setitem(RECIPES, "robust", RECIPES["robust"]._replace(train=recipe))


@pytest.fixture(scope="module", autouse=True)
def quick_defaults():
    """The default model is linear, networks take two steps, grids have one point, and training's report is empty."""
    run = loop.run

    def two_steps(network, epoch, loss, schedule, *arguments):
        return run(network, lambda: islice(epoch(), 2), loss, replace(schedule, epochs=1), *arguments)

    with pytest.MonkeyPatch.context() as patch:
        train_by_default(patch, "linear")
        patch.setattr(saving, "_write_report", lambda path, *_: path.touch())
        patch.setattr(loop, "run", two_steps)
        patch.setattr(paper, "BATCH_SIZES", paper.BATCH_SIZES[:1])
        patch.setattr(paper, "RATES", paper.RATES[:1])
        patch.setattr(benchmark, "MODELS", ("ramannet", "svc"))
        for name, grid in baselines.GRIDS.items():
            patch.setitem(baselines.GRIDS, name, grid[:1])
        yield


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with a file for each name that the docs use."""
    folder = tmp_path_factory.mktemp("docs")
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("web", "cpp", "csharp"))
    shutil.copytree(ROOT / "tests/benchmark/stored", folder / "results")
    (folder / "785nm").mkdir()
    tables = "spectra train study patients test other_lab few_new 785nm/a 785nm_extra"
    for seed, name in enumerate(tables.split()):
        write(folder / f"{name}.csv", polymers(6, seed))
    for seed, name in enumerate(["spectra", "folders", "folder", "test_spectra", "few_new", "day1", "day2"], 10):
        spectra = polymers(4, seed)
        for number, (label, row) in enumerate(zip(spectra.labels, spectra.intensities, strict=True)):
            save(folder / name / label / f"{number}.txt", columns(AXIS, row))
    (folder / "new_spectra").mkdir()
    write(folder / "new_spectra/a.csv", Spectra(AXIS, polymers(12, 20).intensities))

    pe, pet, pp = polymers(1, 21).intensities
    for name, row in {"references/PE": pe, "references/PET": pet, "references/Lactose": pp, "sample": pe}.items():
        save(folder / f"{name}.txt", columns(AXIS, row))
    save(folder / "delivery/drum.txt", columns(AXIS, polymers(1, 22).intensities[2]))
    save(folder / "more/PS.txt", columns(AXIS, simulate_polymers(1, materials=["PS"], axis=AXIS).intensities[0]))
    header = struct.pack("<BBBbIddIB", 0, 0x4B, 0, -128, len(AXIS), AXIS[0], AXIS[-1], 1, 13).ljust(512, b"\0")
    (folder / "sample.spc").write_bytes(header + struct.pack("<xb30x", -128) + pet.astype("<f4").tobytes())
    for name in ("map.wdf", "filter.wdf"):
        save_wdf(folder / name, AXIS, polymers(4, 23).intensities, np.indices((3, 4)).reshape(2, -1).T)

    fit(folder / "spectra.csv", folder / "model.onnx", report=False)
    for suffix in (".onnx", ".pt"):
        for name in ("plastics", "cells"):
            shutil.copy(folder / f"model{suffix}", folder / f"{name}{suffix}")
    fit(folder / "references", folder / "library.onnx", report=False)
    return folder


def run_line(words, monkeypatch):
    program, *arguments = words
    if program == "cd" and Path(arguments[0]).is_dir():
        monkeypatch.chdir(arguments[0])
    elif program == "python" and arguments[0] == "examples/tutorial_files.py":
        monkeypatch.setattr(sys, "argv", arguments)
        runpy.run_path(arguments[0], run_name="__main__")
    elif program in MAINS and ONLY_PARSED & set(arguments):
        COMMANDS[program].make_context(program, arguments)
    elif program in MAINS:
        if "-" in arguments:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("spectra.csv").read_bytes())))
        assert MAINS[program](arguments) in ((0, 3) if "--expect" in arguments else (0,)), " ".join(words)


@each_page
def test_the_page_runs(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setattr(sys, "path", sys.path.copy())  # A user's network adds the current folder.
    text, own = page.read_text("utf-8"), polymers(4, 30)
    if "--int8" in text:
        train_by_default(monkeypatch, "bandnet-small")  # A linear model has nothing to quantise.
    names = {"axis": own.axis, "intensities": own.intensities, "labels": own.labels, "groups": own.groups}
    for language, code in code_blocks(text):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            Path(code.split()[1]).write_text(code, "utf-8")  # Its first line is a comment with its name.
        else:
            for words in command_lines(code):
                run_line(words, monkeypatch)
    plt.close("all")


def test_no_command_escapes_the_extraction():
    for page in PAGES:
        for language, code in code_blocks(page.read_text("utf-8")):
            found = sum(words[0] in MAINS for words in command_lines(code)) if language not in ("python", "toml") else 0
            assert found >= len(re.findall(r"^(?:\$ )?raman-\w+ ", code, re.M)), code


@each_page
def test_commands_in_the_prose_have_the_options_named(page):
    for line in re.findall(r"`(raman-(?:train|export|infer) [^`]+)`", page.read_text("utf-8")):
        for program, *arguments in command_lines(line):
            command = COMMANDS[program].make_context(program, arguments[:1], resilient_parsing=True).command
            known = {flag for option in command.params for flag in option.opts + option.secondary_opts}
            assert {word for word in arguments if re.match(r"--?\w", word)} <= known | {"--help"}, line


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], target
