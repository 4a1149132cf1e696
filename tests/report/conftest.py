from dataclasses import replace

import pytest

from ramankit.train import fit
from ramankit.train.simulation import simulate_polymers

LABELS = {"PE": "<b>", "PET": "=1+1", "PS": "$x^$", "PVC": "聚氯乙烯"}


@pytest.fixture(scope="session")
def awkward():
    """Simulates polymers whose labels could be taken for markup, a formula or mathematics."""

    def simulate(per_class, seed):
        spectra = simulate_polymers(per_class, seed, list(LABELS))
        return replace(spectra, labels=[LABELS[label] for label in spectra.labels])

    return simulate


@pytest.fixture(scope="session")
def awkward_model(awkward, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "awkward.onnx"
    spectra = awkward(60, 0)
    spectra.intensities[61] = 2 * spectra.intensities[0]
    fit(spectra, path, recipe="paper", model="ramannet", batch_size=16, lr=1e-3, epochs=8, device="cpu")
    return path
