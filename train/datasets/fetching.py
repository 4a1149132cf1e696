"""Downloading a data set. Nothing else in ramankit opens a connection of its own accord."""

import json
import logging
import shutil
import sys
import zipfile
import zlib
from functools import cache
from importlib.resources.abc import Traversable
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from ramankit.errors import RamanError
from ramankit.files import atomic
from ramankit.text import counted
from ramankit.train.datasets.bacteria import members
from ramankit.train.datasets.dataset import Dataset, Published, is_web_page
from ramankit.train.datasets.loading import sha256

log = logging.getLogger(__name__)


def fetch(dataset: Dataset, root: Path) -> Path:
    """Download the files that are not yet anywhere under `root` into a folder there, and return that folder."""
    folder = root / dataset.name
    folder.mkdir(parents=True, exist_ok=True)
    found = {dataset.canonical(file.name): file for file in dataset.candidates(root) if not is_web_page(file)}
    missing = []
    for file in dataset.files:
        if (present := found.get(dataset.canonical(file.name))) is None:
            missing.append(file)
        elif fault := _fault(file, present):
            raise RamanError(f"{present}: {fault}. Move it out of {root} to download the published file")

    with TemporaryDirectory(prefix=".download-", dir=folder) as scratch:

        @cache
        def download(url: str) -> Path:
            log.info("downloading %s", url)
            path = Path(scratch, str(download.cache_info().currsize))
            pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=2**20)(url, path, None)
            if is_web_page(path):
                raise RamanError("the site sent a web page, such as a CAPTCHA, in place of the data")
            return path

        for place, file in enumerate(missing):
            try:
                md5 = _listed_md5(file, download(file.md5_record)) if file.md5_record else None
                with atomic(folder / file.name) as draft:
                    if file.zipped:
                        _extract(file, download(file.url), draft)
                    else:
                        download(file.url).replace(draft)
                    if fault := _fault(file, draft, md5):
                        raise RamanError(f"the download {fault}")
            except (RamanError, OSError) as error:  # The errors of `requests` are OSErrors.
                log.error("%s: %s", file.name, error)
                _ask_for_browser(dataset, missing[place:], folder)
                raise RamanError(f"{dataset.name}: {counted(len(missing) - place, 'file')} still missing") from error
    return folder


def _fault(file: Published, local: Traversable, md5: str | None = None) -> str:
    """How a file differs from the published one, by the best evidence that its publisher gives, or ""."""
    if file.sha256:
        return "" if sha256(local) == file.sha256 else "does not match the published SHA-256"
    path = Path(str(local))
    if md5 and pooch.file_hash(path, "md5") != md5:
        return "does not match the published MD5"
    if file.size:
        return "" if path.stat().st_size == file.size else f"has {path.stat().st_size:,} bytes, not {file.size:,}"
    with path.open("rb") as lines:
        rows = sum(not line.isspace() for line in lines) - 1
    if rows < 1:
        return "holds no spectra"
    if rows != file.spectra:
        log.warning("%s: has %s; %s are published", file.name, counted(rows, "row"), f"{file.spectra:,}")
    return ""


def _listed_md5(file: Published, record: Path) -> str:
    try:
        listed = {entry["name"]: entry["computed_md5"] for entry in json.loads(record.read_bytes())["files"]}
        return str(listed[file.name])
    except (ValueError, KeyError, TypeError) as error:
        raise RamanError(f"{file.md5_record} does not list its checksum") from error


def _extract(file: Published, archive: Path, target: Path) -> None:
    try:
        member = {member.name: member for member in members(archive)}[file.name]
        with member.open("rb") as source, target.open("wb") as sink:
            shutil.copyfileobj(source, sink)
    except (KeyError, zipfile.BadZipFile, zlib.error) as error:
        raise RamanError("the downloaded archive is damaged or does not hold this file") from error


def _ask_for_browser(dataset: Dataset, files: list[Published], folder: Path) -> None:
    log.info("Download these in a browser, from %s or the addresses below, and put them in %s:", dataset.page, folder)
    for file in files:
        log.info("  %s  %s%s", file.name, file.url, "  (in a zip, which may stay packed)" if file.zipped else "")
