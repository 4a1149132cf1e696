"""Inputs for the timings. Speed does not depend on what a model has learnt, so the spectra are simulated."""

from functools import cache

import numpy as np
import plain_models
import pytest
import torch

from ramankit.spectra import Spectra
from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers


class Product(torch.nn.Linear):
    """A lone matrix product that fits the cache: as near to the processor's peak as a model could come."""

    def forward(self, spectra):
        return super().forward(spectra.reshape(-1, self.in_features)).reshape(-1, 1024)


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """`files(name)` gives the plain, float32 and int8 file of a network at 1,024 points and 15 classes."""
    folder = tmp_path_factory.mktemp("models")
    simulated = simulate_polymers(10, materials=["PE", "PP", "PS"])
    spectra = Spectra(simulated.axis, simulated.intensities, np.arange(30) // 2)
    product = str(folder / "product.onnx")
    plain_models.write(Product(256, 256), product)

    @cache
    def files(name):
        paths = {kind: str(folder / f"{name}.{kind}.onnx") for kind in ("plain", "float32", "int8")}
        if name == "default":
            trained = fit(simulate_polymers(70), None, epochs=20)  # Enough spectra to fill the library
        else:
            trained = fit(spectra, None, model=name, recipe="paper", epochs=1, batch_size=32, lr=1e-5)
        plain_models.export("sanet" if name == "default" else name, paths["plain"])
        for kind in ("float32", "int8"):
            trained.export(paths[kind], int8=kind == "int8")
        trained.checkpoint_.save(paths.setdefault("checkpoint", str(folder / f"{name}.pt")))
        return paths | {"product": product}

    return files
