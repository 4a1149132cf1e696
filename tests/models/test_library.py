import torch
from torch.nn.functional import normalize

from ramankit.models.library import Library


def test_a_correlation_that_rounds_above_one_still_gives_an_answer():
    library, spectra = Library(256, 3.0, 2, 1), torch.rand(2, 256, generator=torch.Generator().manual_seed(0))
    library.references = 1.02 * normalize(library.unmoved_features(spectra)).T  # As bfloat16 can round it
    correlation, axis_error = library(spectra)
    assert (correlation.diagonal() > 0.99).all()
    assert axis_error.abs().max() < 0.01
