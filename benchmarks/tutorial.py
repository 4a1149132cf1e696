"""Run docs/tutorial.md, and rewrite its commands' output and docs/images/. It needs Chromium."""

import re
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageChops, ImageOps

ROOT = Path(__file__).resolve().parents[1]
PAGE, IMAGES = ROOT / "docs/tutorial.md", ROOT / "docs/images"
PLOTS = {"samples.png": 900, "filter.png": 600}  # With their widths
EXCERPTS = {  # The report, and the part of its HTML to show
    "scores.png": ("plastics.report.html", r"<h1>.*?(?=<h2>)"),
    "bands.png": ("plastics.report.html", r"(?<=drive each class</h2>).*?(?=<h2>)"),
    "mislabelled.png": ("plastics.report.html", r"<h3>Probably mislabelled.*?(?=<h3>)"),
    "mixture.png": ("samples.html", r"<section(?:(?!<section).)*?status mixture.*?</section>"),
}


def with_output(block, folder):
    """A console block's commands, each followed by what it prints, without progress lines and the tables by class."""
    lines = []
    for command in re.findall(r"^\$ (.*)", block, re.M):
        run = subprocess.run(shlex.split(command), cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert run.returncode in (0, 3), run.stdout
        output = re.sub(r".* of the job, .*\n", "", run.stdout.decode())
        lines += [f"$ {command}\n", re.sub(r"\n\nclass .*", "\n...\n", output, flags=re.S)]
    return f"```console\n{''.join(lines)}```"


def screenshot(report, pattern):
    head, _, body = report.read_text("utf-8").partition("<body>")
    page, picture = report.with_name("excerpt.html"), report.with_name("excerpt.png")
    page.write_text(f"{head}<body>{re.search(pattern, body, re.S)[0]}", "utf-8")
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--disable-lcd-text"]
    options += ["--window-size=1000,1400", f"--screenshot={picture}"]
    subprocess.run(["chromium", *options, page.as_uri()], check=True, capture_output=True)
    image = Image.open(picture).convert("RGB")
    return ImageOps.expand(image.crop(ImageChops.invert(image).getbbox()), 12, "white")


def save_small(image, name):
    image.quantize(128, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(IMAGES / name, optimize=True)


def main(folder):
    subprocess.run([sys.executable, ROOT / "examples/tutorial_files.py", folder], check=True)
    text = re.sub(r"```console\n.*?```", lambda m: with_output(m[0], folder), PAGE.read_text("utf-8"), flags=re.S)
    PAGE.write_text(text, "utf-8")
    IMAGES.mkdir(exist_ok=True)
    for name, width in PLOTS.items():
        image = Image.open(folder / name).convert("RGB")
        save_small(ImageOps.contain(image, (width, image.height), Image.Resampling.LANCZOS), name)
    for name, (report, pattern) in EXCERPTS.items():
        save_small(screenshot(folder / report, pattern), name)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch, "raman-tutorial"))
