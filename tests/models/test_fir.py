import pytest
import torch
from torch.nn.functional import conv1d

from ramankit.models.preprocessing.fir import FirFilter


@pytest.mark.parametrize("points", [21, 22, 36, 37, 100, 675])
@pytest.mark.parametrize(("stride", "padding"), [(1, 0), (1, 10), (2, 0), (3, 10), (4, 0)])
def test_it_is_a_convolution_with_one_kernel(points, stride, padding):
    generator = torch.Generator().manual_seed(points)
    taps, rows = torch.randn(21, generator=generator), torch.randn(3, 1, points, generator=generator)
    expected = conv1d(rows, taps[None, None], None, stride, padding)
    torch.testing.assert_close(FirFilter(taps, stride, padding)(rows), expected, atol=1e-5, rtol=1e-5)
