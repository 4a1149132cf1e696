"""A library's model file, with shifts and mixtures, beside a plain NumPy correlation. The spectra are simulated."""

from functools import lru_cache
from itertools import product

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_limits

from ramankit.export.exporting import model_bytes
from ramankit.infer.runtime import open_session
from ramankit.spectra import Spectra
from ramankit.train import RamanClassifier
from ramankit.train.library.pretraining import invented_families, specimens

AXIS = np.linspace(200, 1200, 1024)
MATERIALS = {3_815: 1_552, 20_000: 20_000}  # By the number of references


def centred_unit(rows):
    rows = rows - rows.mean(1, keepdims=True)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@lru_cache(1)
def searches(count):
    """The references, and each side's search, on one thread."""
    torch.manual_seed(0)
    coarse = torch.cat([specimens(invented_families()) for _ in range(count // 96 + 1)])[: MATERIALS[count]]
    materials = torch.nn.functional.interpolate(coarse[None], len(AXIS), mode="linear")[0].numpy()
    targets = np.arange(count) % len(materials)
    references = (materials[targets] + np.random.default_rng(0).normal(0, 0.003, (count, len(AXIS)))).astype("f4")
    estimator = RamanClassifier(recipe="library", mixtures=True).fit(Spectra(AXIS, references), targets)
    session, columns = open_session(model_bytes(estimator.checkpoint_), "cpu", 1), centred_unit(references).T.copy()
    return references, {
        "numpy": lambda rows: (centred_unit(rows) @ columns).argmax(1),
        "library": lambda rows: session.run(None, {"spectra": rows})[0],
    }


@pytest.mark.benchmark(max_time=0.5)
@pytest.mark.parametrize(("references", "batch", "side"), list(product(MATERIALS, (1, 128), ("numpy", "library"))))
def test_search(benchmark, references, batch, side):
    rows, sides = searches(references)
    with threadpool_limits(1):
        assert len(benchmark(sides[side], rows[:batch])) == batch
