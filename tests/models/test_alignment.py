import torch

from ramankit.models.preprocessing.alignment import Alignment
from ramankit.models.preprocessing.references import REGIONS, References


def test_a_correlation_that_rounds_above_one_still_gives_an_answer():
    alignment, spectra = Alignment(256, 3.0, 2, 1), torch.rand(2, 256, generator=torch.Generator().manual_seed(0))
    alignment.references.store(alignment.unshifted(spectra))
    alignment.references.coefficients *= 1.02  # As bfloat16 can round it
    correlation, axis_error = alignment(spectra, torch.ones(2, REGIONS))
    assert (correlation.diagonal() > 0.99).all()
    assert axis_error.abs().max() < 0.01


def test_references_give_products_and_squares_as_the_full_spectra_would():
    stored, spectra = torch.randn(2, 6, 200, generator=torch.Generator().manual_seed(0))
    references = References(200, classes=2, size=3)
    references.store(stored)
    torch.testing.assert_close(references.products(spectra), spectra @ stored.T, atol=1e-3, rtol=0)
    torch.testing.assert_close(references.squares(torch.ones(REGIONS)), stored.square().sum(1), atol=1e-2, rtol=0)
