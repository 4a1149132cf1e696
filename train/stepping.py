"""One optimiser step, which never waits for the device."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor, nn

from ramankit.models.networks.network import Network

Loss = Callable[[Tensor, Tensor], Tensor]
WARM_UP_STEPS = 3


class Step:
    def __init__(self, network: nn.Module, loss: Loss, lr: float, weight_decay: float, bfloat16: bool) -> None:
        self.loss, self.bfloat16 = loss, bfloat16
        device = next(network.parameters()).device
        # Without decay this is Adam. A replayed step can see a new rate only if the rate is a tensor.
        self.optimiser = torch.optim.AdamW(
            network.parameters(),
            torch.tensor(lr, device=device) if device.type == "cuda" else lr,
            weight_decay=weight_decay,
            fused=True,
        )

    def set_rate(self, lr: float) -> None:
        group = self.optimiser.param_groups[0]
        group["lr"] = group["lr"].fill_(lr) if isinstance(group["lr"], Tensor) else lr

    def __call__(self, spectra: Tensor, targets: Tensor) -> Tensor:
        self.optimiser.zero_grad()
        with torch.autocast(spectra.device.type, torch.bfloat16, enabled=self.bfloat16, cache_enabled=False):
            loss = self.loss(spectra, targets)
        loss.backward()
        self.optimiser.step()
        return loss.detach()


class ReplayedStep(Step):
    """Records the step as a CUDA graph for each batch shape, because launching its small kernels costs the most."""

    def __init__(self, network: nn.Module, loss: Loss, lr: float, weight_decay: float, bfloat16: bool) -> None:
        super().__init__(network, loss, lr, weight_decay, bfloat16)
        self.seen: Counter[int] = Counter()
        self.recordings: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor, Tensor]] = {}
        self.stream = torch.cuda.Stream()

    def __call__(self, spectra: Tensor, targets: Tensor) -> Tensor:
        size = len(spectra)
        self.seen[size] += 1
        if self.seen[size] <= WARM_UP_STEPS:  # Real steps, on the stream that will record.
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                loss = super().__call__(spectra, targets)
            torch.cuda.current_stream().wait_stream(self.stream)
            return loss
        if size not in self.recordings:
            graph, inputs = torch.cuda.CUDAGraph(), (spectra.clone(), targets.clone())
            self.optimiser.zero_grad()
            # The fused step is the same either way, but PyTorch warns of a capturable one that is not being recorded.
            self.optimiser.param_groups[0]["capturable"] = True
            with torch.cuda.graph(graph, stream=self.stream):
                self.recordings[size] = (graph, *inputs, super().__call__(*inputs))
            self.optimiser.param_groups[0]["capturable"] = False
        graph, recorded_spectra, recorded_targets, loss = self.recordings[size]
        recorded_spectra.copy_(spectra)
        recorded_targets.copy_(targets)
        graph.replay()
        return loss


def step_for(network: Network, loss: Loss, lr: float, weight_decay: float, bfloat16: bool) -> Step:
    replayed = next(network.parameters()).is_cuda and network.mixed_precision
    return (ReplayedStep if replayed else Step)(network, loss, lr, weight_decay, bfloat16)
