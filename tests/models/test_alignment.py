import torch
from torch.nn.functional import normalize

from ramankit.models.preprocessing.alignment import Alignment


def test_a_correlation_that_rounds_above_one_still_gives_an_answer():
    alignment, spectra = Alignment(256, 3.0, 2, 1), torch.rand(2, 256, generator=torch.Generator().manual_seed(0))
    alignment.references = 1.02 * normalize(alignment.unshifted_features(spectra)).T  # As bfloat16 can round it
    correlation, axis_error = alignment(spectra)
    assert (correlation.diagonal() > 0.99).all()
    assert axis_error.abs().max() < 0.01
