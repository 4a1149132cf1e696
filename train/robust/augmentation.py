"""Another instrument, another sample, another day: random changes that leave the material the same."""

import math
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor
from torch.nn.functional import pad

from ramankit.models.preprocessing.baseline import Baseline

HARMONICS = 12
RANDOM_SPECTRA = 2048
MOST_BANDS = 16
MOST_MISSING = 0.72  # Of the range


def cut(spectra: Tensor, first: Tensor, last: Tensor) -> Tensor:
    """As if each row had been measured only from point `first` to `last`, [batch]: beyond them it stays level."""
    return spectra.gather(1, torch.arange(spectra.shape[1], device=spectra.device).clamp(first[:, None], last[:, None]))


@dataclass(frozen=True)
class Limits:
    """The size of each change at full strength. Intensities are relative to the tallest band."""

    axis_error: float = 6.0  # cm-1
    blur: float = 6.0  # cm-1
    response: float = 1.3  # Natural logarithm of the gain
    fluorescence: float = 20.0
    etalon: float = 0.06  # Of the fluorescence
    contamination: float = 10.0  # A pigment can far outshine its host.
    noise: float = 0.45
    spikes: float = 20.0


class Augmenter:
    def __init__(self, axis: Tensor, limits: Limits) -> None:
        self.limits, self.points, self.device = limits, len(axis), axis.device
        self.span = float(axis.diff().median()) * (self.points - 1)  # Without any part cut out
        self.place = torch.linspace(-1, 1, self.points, device=self.device)
        orders = torch.arange(1, HARMONICS + 1, device=self.device)[:, None]
        self.waves = torch.cos(orders * math.pi * (self.place + 1) / 2) / orders
        self.baseline = Baseline(self.points).to(self.device)
        self.random_spectra = torch.cat([self._lorentzians(RANDOM_SPECTRA // 64) for _ in range(64)])

    def measure(self, bands: Tensor, baseline: Tensor, strength: Tensor) -> Tensor:
        """What an instrument might record of these bands on this baseline. `strength` [batch, 1] runs from 0 to 1."""
        limits, count = self.limits, len(bands)
        contaminant = self.sometimes(0.4, strength) * limits.contamination * self.decades(count, 1.5)
        bands = bands + contaminant * bands.amax(1, keepdim=True) * self.random_bands(count)
        bands = self.blur(bands, self.sometimes(0.5, strength) * self.uniform(count) * limits.blur)
        error = self.normal(count) + 0.35 * self.normal(count) * self.place + 0.12 * self.smooth(count, 3)
        bands = self.sample(bands, self.place + strength * limits.axis_error * error * 2 / self.span)
        bands = bands * (strength * limits.response * self.response(count)).exp()

        height = bands.amax(1, keepdim=True)
        fluorescence = (
            self.sometimes(0.6, strength) * limits.fluorescence * self.decades(count, 2) * self.fluorescence(count)
        )
        noise = self.sometimes(0.6, strength) * limits.noise * self.decades(count, 1.5) * self.noise(count)
        spectra = bands + baseline * (1 - strength * self.uniform(count)) + height * (fluorescence + noise)

        spike = height * self.sometimes(0.25, strength) * limits.spikes * self.decades(count, 1.5)
        # Resampling shares a cosmic ray among neighbouring points.
        pixels = (self.uniform(count) * (self.points - 3)).long() + torch.arange(3, device=self.device)
        return spectra.scatter_add(1, pixels, spike * torch.rand(count, 3, device=self.device) ** 2)

    def spans(self, count: int, share: float) -> tuple[Tensor, Tensor]:
        """The first and last points of `count` instruments, a `share` of which are narrow. Many keep one end."""
        missing = (self.uniform(count) < share) * self.uniform(count) * MOST_MISSING * (self.points - 1)
        low = (1.6 * self.uniform(count) - 0.4).clamp(0, 1) * missing
        return low[:, 0].long(), self.points - 1 - (missing - low)[:, 0].long()

    def response(self, count: int) -> Tensor:
        """The logarithm of a gain: slow waves, and often a detector that fades at one end."""
        end = torch.where(self.uniform(count) < 0.75, self.place, -self.place)
        fade = ((end - 0.9 * self.uniform(count)) * 6).sigmoid() * 4 * self.uniform(count)
        return 0.5 * self.smooth(count, 6) - fade * (self.uniform(count) < 0.35)

    def random_bands(self, count: int) -> Tensor:
        """Those of materials that do not exist; the tallest of each is 1."""
        return self.random_spectra[torch.randint(RANDOM_SPECTRA, (count,), device=self.device)]

    def hump(self, count: int) -> Tensor:
        return (-((self.place - self.normal(count) * 0.6) / (0.1 + self.uniform(count))).square().clamp(max=30)).exp()

    def fluorescence(self, count: int) -> Tensor:
        ripple = torch.sin(self.place * (20 + 100 * self.uniform(count)) + 7 * self.uniform(count))
        etalon = self.limits.etalon * self.decades(count, 2) * ripple * self.smooth(count, 3)
        return self.hump(count) * 2 * self.uniform(count) + self.smooth(count, HARMONICS) * self.uniform(count) + etalon

    def noise(self, count: int) -> Tensor:
        """White, or as smooth as it is after resampling from coarser pixels, and stronger in some parts."""
        white = torch.randn(count, self.points, device=self.device)
        return (
            self.sample(white, self.place * (0.25 + self.uniform(count)).clamp(max=1))
            * (0.4 * self.smooth(count, 3)).exp()
        )

    def blur(self, spectra: Tensor, width: Tensor) -> Tensor:
        padded = pad(spectra[:, None], (32, 32), mode="replicate")[:, 0]
        frequency = torch.fft.rfftfreq(padded.shape[1], self.span / self.points, device=self.device)
        gain = (-2 * (math.pi * width * frequency) ** 2).clamp(min=-30).exp()
        return cast(Tensor, torch.fft.irfft(torch.fft.rfft(padded) * gain, padded.shape[1])[:, 32:-32])

    def sample(self, spectra: Tensor, places: Tensor) -> Tensor:
        """Each spectrum's values at its own places, from -1 to 1; beyond the ends it stays level."""
        exact = (places.clamp(-1, 1) + 1) * ((self.points - 1) / 2)
        left = exact.long().clamp(max=self.points - 2)
        return spectra.gather(1, left).lerp(spectra[:, 1:].gather(1, left), exact - left)

    def smooth(self, count: int, harmonics: int) -> Tensor:
        return torch.randn(count, harmonics, device=self.device) @ self.waves[:harmonics]

    def sometimes(self, share: float, strength: Tensor) -> Tensor:
        return strength * (torch.rand_like(strength) < share)

    def decades(self, count: int, decades: float) -> Tensor:
        """Up to 1, evenly spread on a logarithmic scale."""
        return (-decades * math.log(10) * self.uniform(count)).exp()

    def uniform(self, count: int) -> Tensor:
        return torch.rand(count, 1, device=self.device)

    def normal(self, count: int) -> Tensor:
        return torch.randn(count, 1, device=self.device)

    def _lorentzians(self, count: int) -> Tensor:
        centre, width, height = torch.rand(3, count, MOST_BANDS, 1, device=self.device)
        present = torch.arange(MOST_BANDS, device=self.device) < 1 + MOST_BANDS * self.uniform(count)
        # Half widths from 2 to 30 cm-1, alike within one material.
        width = 2 * 15 ** (0.6 * self.uniform(count)[..., None] + 0.4 * width) * 2 / self.span
        shapes = 1 / (1 + ((self.place - (2 * centre - 1)) / width).square())
        bands = ((height[..., 0] ** 3 * present)[:, None] @ shapes)[:, 0]
        return cast(Tensor, bands / bands.amax(1, keepdim=True).clamp(min=1e-6))
