"""A finite impulse response (FIR) filter, in the polyphase form that ONNX Runtime runs fastest."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from ramankit.models.networks.layers import as_image

PHASES = 16  # A convolution computes so many channels at once, even if only one is wanted.


class FirFilter(nn.Module):
    """`conv1d` with one kernel, from [batch, 1, points] to [batch, 1, values]. Neighbouring values are its channels."""

    def __init__(self, taps: Tensor, stride: int = 1, padding: int = 0) -> None:
        super().__init__()
        self.length, self.stride, self.padding = len(taps), stride, padding
        delayed = [pad(taps, (phase * stride, (PHASES - 1 - phase) * stride)) for phase in range(PHASES)]
        self.kernels = nn.Buffer(torch.stack(delayed)[:, None, None], persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        values = (int(x.shape[-1]) + 2 * self.padding - self.length) // self.stride + 1
        step = PHASES * self.stride  # One more of them at each end makes up for a last one that is not whole.
        phases = conv2d(as_image(x), self.kernels, None, (1, step), (0, self.padding + step))
        return phases.permute(0, 2, 3, 1).reshape(-1, 1, PHASES * int(phases.shape[3]))[..., PHASES : PHASES + values]
