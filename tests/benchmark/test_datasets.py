"""The paper's data sets and tasks, on simulated files in the publishers' layouts."""

import csv
import os
import shutil
from collections import Counter
from importlib.resources import files

import numpy as np
import pytest
from benchmark_data import API_LABELS, write_api, write_bacteria, write_mlrod, write_table

from ramankit.errors import RamanError
from ramankit.train.benchmark.data import TaskData
from ramankit.train.benchmark.tasks import load_task
from ramankit.train.datasets import DATASETS
from ramankit.train.datasets.bacteria import ISOLATES
from ramankit.train.splitting import split


@pytest.fixture
def load(tmp_path):
    return lambda name, seed=0: TaskData(load_task(name), tmp_path / "data", tmp_path / "cache", seed)


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data" / "any" / "where"


def rows(spectra):
    return {row.tobytes() for row in spectra.intensities}


def test_mlrod_axis_split_and_subsets(load, data):
    write_mlrod(data)
    task = load("mlrod")
    (pool,) = task.pools.stages
    np.testing.assert_array_equal(pool.axis, np.linspace(141.022, 1100.46, 1024))
    assert pool.classes == ("Anorthite", "Augite", "Forsterite", "Microcline", "Quartz")
    assert [len(side) for side in split(task.pools.split(0)[0], 0)] == [80, 20]
    labels = {name: Counter(task.subset(name).labels) for name in task.task.subsets}
    assert labels["granite_0"] == {"Quartz": 8, "Microcline": 4}
    assert labels["granite_50"] == {"Quartz": 4}, "dust is left out"
    assert labels["gabbro_50"] == {"Augite": 4, "Microcline": 4}
    assert labels["gabbro_50_relabelled"] == {"Augite": 4, "Anorthite": 4}
    assert labels["overall"] == labels["granite_0"] + labels["granite_50"] + labels["gabbro_0"] + labels["gabbro_50"]
    assert "found 100 spectra in 5 files, where mlrod has 90,341 in 34" in task.files.differences[0]


def test_mlrod_is_interpolated_linearly_despite_a_malformed_header_cell(load, data):
    write_mlrod(data)
    (path,) = data.rglob("*4084*")
    header, first, *_ = csv.reader(path.read_text("utf-8-sig").splitlines())
    end = header.index("1630.89.1")
    subset = load("mlrod").subset("granite_0")
    expected = np.interp(subset.axis, np.array(header[1:end], float), np.array(first[1:end], float))
    np.testing.assert_allclose(subset.intensities[0], expected, rtol=1e-5)


def test_copies_count_once_and_other_tables_not_at_all(load, data):
    write_mlrod(data)
    original = data / "Training" / "an_train_015s_5600.csv"
    shutil.copy(original, data / original.name)
    shutil.copy(original, data / "an_train_015s_5600 (1).csv")
    write_table(data / "my_train_set.csv")
    assert load("mlrod").pools.size == 100
    (data / original.name).write_bytes(original.read_bytes().replace(b",8\n", b",9\n"))
    with pytest.raises(RamanError, match="differ; keep one"):
        load("mlrod")


def test_the_cache_is_used_and_notices_a_change_of_the_same_size_and_date(load, data, tmp_path, monkeypatch):
    write_mlrod(data)
    before = load("mlrod").pools.digest()
    with monkeypatch.context() as patch:
        patch.setattr(DATASETS["mlrod"], "read", None)
        assert load("mlrod").pools.digest() == before
    next((tmp_path / "cache").rglob("*.h5")).write_bytes(b"damaged")
    assert load("mlrod").pools.digest() == before

    path = data / "Training" / "an_train_015s_5600.csv"
    stat = path.stat()
    path.write_bytes(path.read_bytes().replace(b",8\n", b",1\n"))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert "Albite" in load("mlrod").pools.stages[0].classes
    assert len(list((tmp_path / "cache").rglob("*.h5"))) == 5


def test_bacteria_keeps_its_stored_points_and_has_two_stages(load, data):
    write_bacteria(data, reference=10)
    task = load("bacteria-30")
    assert task.task.descending
    assert [[len(side) for side in split(stage, 0)] for stage in task.pools.split(0)] == [[240, 60], [120, 30]]
    test = task.subset("test")
    np.testing.assert_array_equal(test.axis[::-1], np.load(data / "wavenumbers.npy"))
    np.testing.assert_array_equal(test.intensities[:, ::-1], np.load(data / "X_test.npy").astype(np.float32))
    assert test.labels[::2] == list(ISOLATES)


def test_each_isolate_has_its_treatment(load, data):
    write_bacteria(data, test=1)
    names = "Meropenem Ciprofloxacin TZP Vancomycin Ceftriaxone Penicillin Daptomycin Caspofungin"
    expected = [names.split()[int(digit)] for digit in "770006550000223333313304455555"]
    assert load("bacteria-8").subset("test").labels == expected


def test_bacteria_may_stay_zipped(load, data):
    write_bacteria(data / "loose")
    before = load("bacteria-30").pools.digest()
    shutil.make_archive(data / "download", "zip", data / "loose")
    shutil.rmtree(data / "loose")
    shutil.rmtree(data.parents[2] / "cache")
    assert load("bacteria-30").pools.digest() == before


def test_api_holds_out_22_and_22_of_each_class(load, data):
    write_api(data)
    task = load("api")
    test = task.subset("32_labels")
    np.testing.assert_array_equal(test.axis, np.linspace(150, 3425, 1024))
    assert Counter(test.labels) == dict.fromkeys(API_LABELS, 22)
    assert rows(test) == rows(task.subset("31_compounds")) == rows(load("api").subset("32_labels"))
    assert task.merges("31_compounds") == {"4-Methyl-2-pentanone": "Methyl Isobutyl Ketone"}
    first, second = (split(*task.pools.split(seed), seed) for seed in (0, 1))
    assert rows(first[1]) != rows(second[1])
    for train, validation in (first, second):
        assert np.bincount(validation.targets).tolist() == [22] * 4
        assert len(rows(train) | rows(validation) | rows(test)) == len(train) + len(validation) + len(test) == 200


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "y_finetune.npy").unlink(), "no y_finetune.npy.*raman-train fetch bacteria-id"),
        (lambda folder: (folder / "X_finetune.npy").write_text("<html>"), "X_finetune.npy: is a web page"),
        (lambda folder: os.truncate(folder / "X_finetune.npy", 5000), "X_finetune.npy: is cut short"),
        (lambda folder: np.save(folder / "y_finetune.npy", np.zeros(7)), "7 labels do not fit 150"),
        (lambda folder: np.save(folder / "y_finetune.npy", np.full(150, 1.5)), "y_finetune.npy: the label 1.5"),
        (lambda folder: np.save(folder / "y_finetune.npy", np.array([{}])), "not a NumPy array of numbers"),
    ],
)
def test_a_bad_file_is_named(load, data, damage, cause):
    write_bacteria(data)
    damage(data)
    with pytest.raises(RamanError, match=cause):
        load("bacteria-30")


def test_shipped_figures_are_the_published_ones(shared):
    reference = shared / "reference"
    shipped = files("ramankit.infer.benchmark").joinpath("published_scores.csv")
    assert shipped.read_text("utf-8") == (reference / "published.csv").read_text("utf-8")
    listed = csv.DictReader((reference / "mlrod_files.csv").read_text("utf-8").splitlines())
    assert [(file.name, file.spectra, file.url.rpartition("/")[2]) for file in DATASETS["mlrod"].files] == [
        (row["odr_filename"], int(row["n_spectra"]), row["odr_file_id"]) for row in listed
    ]
