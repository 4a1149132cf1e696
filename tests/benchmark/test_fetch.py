"""Downloads, from a server on the loopback interface."""

import hashlib
import json
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from benchmark_data import write_api, write_bacteria, write_mlrod

from ramankit.train.commands import main
from ramankit.train.datasets import DATASETS

CAPTCHA = "\n<!DOCTYPE html><html><body>Are you human?</body></html>"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """All three data sets, simulated, with every address pointing at this server."""
    root, requests = tmp_path / "site", []
    write_api(root, each=2)
    write_mlrod(root)
    write_bacteria(root / "arrays", 1, 1, 1)
    shutil.make_archive(root / "bacteria", "zip", root / "arrays")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *details):
            requests.append(self.path)

        def log_error(self, *details):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    (api,) = DATASETS["api"].files
    table = (root / api.name).read_bytes()
    record = {"files": [{"name": api.name, "computed_md5": hashlib.md5(table).hexdigest()}]}
    (root / "record").write_text(json.dumps(record))
    served = {
        "api": [replace(api, url=f"{url}/{api.name}", size=len(table), md5_record=f"{url}/record")],
        "mlrod": [
            replace(file, url=f"{url}/Training/{file.name}", spectra=20)
            for file in DATASETS["mlrod"].files
            if (root / "Training" / file.name).exists()
        ],
        "bacteria-id": [
            replace(file, url=f"{url}/bacteria.zip", sha256=hashlib.sha256(content).hexdigest())
            for file in DATASETS["bacteria-id"].files
            for content in [(root / "arrays" / file.name).read_bytes()]
        ],
    }
    for name, dataset in DATASETS.items():
        monkeypatch.setattr(dataset, "files", served[name])

    data = tmp_path / "data"
    yield SimpleNamespace(
        root=root,
        data=data,
        requests=requests,
        fetch=lambda name: main(["fetch", name, "--data", str(data)]),
        saved=lambda: sorted(path.name for path in data.rglob("*") if path.is_file()),
    )
    server.shutdown()
    server.server_close()


def test_everything_is_downloaded_once(site):
    assert site.fetch("all") == 0
    assert site.saved() == sorted(file.name for dataset in DATASETS.values() for file in dataset.files)
    assert (site.data / "bacteria-id/X_test.npy").read_bytes() == (site.root / "arrays/X_test.npy").read_bytes()
    assert site.requests.count("/bacteria.zip") == 1
    site.requests.clear()
    assert site.fetch("all") == 0
    assert site.requests == []


def test_a_captcha_is_not_kept_and_the_rest_is_listed_for_a_browser(site, capsys):
    first, second, *rest = DATASETS["mlrod"].files
    (site.root / "Training" / second.name).write_text(CAPTCHA)
    assert site.fetch("mlrod") == 1
    assert site.saved() == [first.name]
    assert len(site.requests) == 2
    message = capsys.readouterr().err
    assert "CAPTCHA" in message
    assert str(site.data / "mlrod") in message
    assert all(f"{file.name}  {file.url}" in message for file in (second, *rest))


def test_files_from_a_browser_count_wherever_they_lie(site):
    shutil.copytree(site.root / "Training", site.data / "Downloads")
    shutil.copy(site.root / "bacteria.zip", site.data / "Downloads")
    assert site.fetch("mlrod") == site.fetch("bacteria-30") == 0
    assert site.requests == []


@pytest.mark.parametrize(
    ("dataset", "file", "damage", "cause"),
    [
        ("api", "raman_spectra_api_compounds.csv", lambda data: data.replace(b"Acetone", b"Acetine"), "MD5"),
        ("api", "record", lambda data: b"{}", "does not list"),
        ("bacteria-id", "bacteria.zip", lambda data: data[:1000], "damaged"),
        ("mlrod", "Training/an_train_015s_5600.csv", lambda data: b"", "no spectra"),
    ],
)
def test_a_bad_download_is_not_kept(site, capsys, dataset, file, damage, cause):
    (site.root / file).write_bytes(damage((site.root / file).read_bytes()))
    assert site.fetch(dataset) == 1
    assert cause in capsys.readouterr().err
    assert site.saved() == []


def test_an_array_with_another_checksum_is_not_kept(site, capsys):
    write_bacteria(site.root / "arrays", 2, 1, 1)
    shutil.make_archive(site.root / "bacteria", "zip", site.root / "arrays")
    assert site.fetch("bacteria-id") == 1
    assert "SHA-256" in capsys.readouterr().err
    assert site.saved() == ["wavenumbers.npy"]


def test_one_failed_set_does_not_end_the_others(site, capsys):
    (site.root / "bacteria.zip").unlink()
    assert site.fetch("all") == 1
    assert "404" in capsys.readouterr().err
    assert "raman_spectra_api_compounds.csv" in site.saved()


def test_a_users_own_file_is_never_replaced(site, capsys):
    own = site.data / "api" / "raman_spectra_api_compounds.csv"
    own.parent.mkdir(parents=True)
    own.write_text("edited by me")
    assert site.fetch("api") == 1
    assert own.read_text() == "edited by me"
    assert "Move it" in capsys.readouterr().err
