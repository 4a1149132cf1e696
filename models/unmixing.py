"""The known components of a spectrum, and their shares of its signal.

Non-negative least squares (NNLS) proposes components. Its residual shows how far each part of the spectrum can be
trusted. A weighted fit then gives each component a t statistic, and those that stand out from both the noise and the
other components' misfit are kept. docs/mixtures.md says how the constants were chosen.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ramankit.models.decision import Mixture
from ramankit.models.least_squares import nnls, ridge_inverse
from ramankit.models.preprocessing.linear_bandpass import SHIFTS, TINY, BandPass, Blur, power, unit

MOST_COMPONENTS = 6
CANDIDATES = MOST_COMPONENTS + 1  # One spare, for a wrong proposal
MOST_FITTED_WHOLE = 128  # References. Of more, only a shortlist is fitted.
SHORTLISTS = (8, 12)  # The references most like the spectrum, and those most like what they leave of it

SHIFT_PENALTY = 0.1  # By how much a shift must lower the logarithm of the unexplained variance; twice that at 20 cm-1
INVERSE_TEMPERATURE = 30.0

NOISE_WIDTH, BAND_WIDTH = 5.0, 1.5  # Features over which the residual's power and the fit's are averaged
NOISE_FLOOR = 0.01  # Of the residual's mean power
MISFIT_WEIGHT = 1.7  # Misfit counts for more than noise, because it is alike across a band.
PRIOR_FLOOR, RIDGE = 0.01, 0.01

# More classes offer more chance fits, so both grow as a power of their number, between these two counts.
HEIGHT_ERROR, LEAST_T = 0.09, 3.6
FEW_CLASSES, MANY_CLASSES, GROWTH = 5, 2000, 0.2
MIXTURE_MARGIN = 2.0  # The second component makes a spectrum a mixture, so it needs this much more t than the rest.
EVIDENT = 3.0  # Times the least t, at which one component is plainly there whatever else is
LEAKAGE = 0.01  # Of the largest amplitude: an error in every other, from band shapes that no reference quite has

TOLERATED_MISFIT, TOLERATED_NOISE = 0.3, 3.5  # Of a band's height, and in standard deviations: not "unexplained"


class Fit(NamedTuple):
    """Of each row's candidate components."""

    classes: Tensor  # [batch, candidates], or [candidates] if that is all of them
    t: Tensor  # [batch, 1, candidates]: the amplitude over its standard error
    amplitudes: Tensor  # [batch, 1, candidates]
    components: Tensor  # [batch, candidates, features], of unit length
    spectrum: Tensor  # [batch, 1, features], of unit length
    tolerance: Tensor  # [batch, 1, features]: the squared residual that noise and ordinary misfit account for


class Unmixer(nn.Module):
    """`size` references of `classes` materials, on an axis with `step` cm-1 between its points.

    A second component needs a t above `mixture_t`, and any further one above `least_t`. Training may raise both.
    """

    def __init__(
        self, points: int, step: float, classes: int, size: int, least_t: float = 0.0, mixture_t: float = 0.0
    ) -> None:
        super().__init__()
        self.points, self.step, self.class_count, self.bandpass = points, step, classes, BandPass(points, step)
        self.references = nn.Buffer(torch.zeros(size, self.bandpass.size, dtype=torch.int8))  # At any scale
        self.classes = nn.Buffer(torch.zeros(size, dtype=torch.int32))
        crowding = (min(max(classes, FEW_CLASSES), MANY_CLASSES) / FEW_CLASSES) ** GROWTH
        self.height_error, self.least_t = HEIGHT_ERROR * crowding, least_t or LEAST_T * crowding
        self.mixture_t = mixture_t or self.least_t + MIXTURE_MARGIN
        self.blur_noise, self.blur_bands = Blur(NOISE_WIDTH), Blur(BAND_WIDTH)
        shifts = torch.tensor(SHIFTS)
        costs = SHIFT_PENALTY * ((shifts != 0) + (shifts / 20) ** 2)
        self.shift_prior = nn.Buffer(-INVERSE_TEMPERATURE * costs, persistent=False)
        self.fine_scale = nn.Buffer(
            (torch.arange(self.bandpass.size) < self.bandpass.fine_size).float(), persistent=False
        )
        self.identity = nn.Buffer(torch.eye(min(CANDIDATES, classes)), persistent=False)

    def config(self) -> tuple[int, float, int, int, float, float]:
        """The constructor's arguments."""
        return self.points, self.step, self.class_count, len(self.references), self.least_t, self.mixture_t

    def forward(self, scaled: Tensor) -> Mixture:
        fit = self.fit(scaled)
        ranked = fit.t.topk(min(CANDIDATES, self.class_count))[0]
        second = ranked[..., 1:2]
        least = torch.where(second > self.mixture_t, self.least_t, second)
        if self.class_count > MOST_COMPONENTS:
            least = least.maximum(ranked[..., MOST_COMPONENTS:])
        amplitudes = torch.where(fit.t > least.relu(), fit.amplitudes, 0.0)

        # Those that were dropped leave their part to those that were kept.
        kept = amplitudes @ fit.components
        scale = ((kept * fit.spectrum).sum(2, keepdim=True) / power(kept)).relu()
        residual = fit.spectrum - scale * kept
        foreign = (residual * residual - fit.tolerance).relu().sum(2, keepdim=True).sqrt() + TINY
        amplitudes = amplitudes * scale
        total = amplitudes.sum(2, keepdim=True) + foreign
        shares = (amplitudes / total).flatten(1)
        if fit.classes.dim() > 1:
            shares = shares.new_zeros(shares.shape[0], self.class_count).scatter(1, fit.classes, shares)
        return Mixture(shares, (foreign / total).reshape(-1), (ranked[:, 0, 0] > EVIDENT * self.least_t))

    def fit(self, scaled: Tensor) -> Fit:
        # The exporter cannot fold `clamp`, so the file keeps the bytes, and a runtime converts them as it loads.
        references, classes = unit(self.references.clamp(-127, 127).float()), self.classes.long()
        shifted, measured = self.bandpass.shifted(scaled), self.bandpass.measured(scaled)
        if len(references) <= MOST_FITTED_WHOLE:
            spectrum = self._aligned(shifted, measured, references)
            members = (torch.arange(self.class_count)[:, None] == classes).float()
            classes = torch.arange(self.class_count)
        else:
            spectrum, shortlist = self._shortlist(shifted, measured, references)
            references, classes = references[shortlist], classes[shortlist]
            members = (classes[:, :, None] == classes[:, None]).float()
            members = members * (1 - members.tril(-1).amax(2, keepdim=True))  # One row for each class

        # A class's spectrum is its references as NNLS weighs them, or their mean if it has no use for them.
        columns = references.transpose(-1, -2)
        gram = references @ columns
        weights = members * (nnls(gram, spectrum @ columns) + 1e-5)
        if int(members.shape[-2]) > CANDIDATES:
            best = weights.sum(2).topk(int(self.identity.shape[0]))[1]
            classes = classes[best] if classes.dim() == 1 else classes.gather(1, best)
            weights = weights.gather(1, best[:, :, None].expand(-1, -1, int(weights.shape[2])))
        components = weights @ references * measured
        lengths = (self._diagonal(components @ components.transpose(1, 2)) + TINY).sqrt()
        # NNLS took the unmeasured ends for zeros, and so made too little of a component with bands there.
        amplitudes = self._diagonal(weights @ gram @ weights.transpose(1, 2)) / lengths
        return self._weighted_fit(classes, amplitudes, components / lengths.transpose(1, 2), spectrum, measured)

    def _aligned(self, shifted: Tensor, measured: Tensor, references: Tensor) -> Tensor:
        """The features at the shift that suits some reference best. The choice is soft, so rounding cannot flip it."""
        fine = unit(references[..., : self.bandpass.fine_size]).transpose(-1, -2)
        best = (shifted @ fine).amax(2)[:, None]
        # A shift changes the power little, except where it moves a band past an end.
        unexplained = (1.01 - best * best / power(shifted[:, :1])).clamp(min=0.01)
        chances = (self.shift_prior - INVERSE_TEMPERATURE * unexplained.log()).softmax(2)
        return unit(self.bandpass.both_scales(chances @ shifted) * measured)

    def _shortlist(self, shifted: Tensor, measured: Tensor, references: Tensor) -> tuple[Tensor, Tensor]:
        """The aligned spectrum, and the indices of the references worth fitting to it."""
        columns = references.T
        first = (self.bandpass.both_scales(shifted[:, :1]).flatten(1) @ columns).topk(SHORTLISTS[0])[1]
        matches = references[first]
        spectrum = self._aligned(shifted, measured, matches)
        weights = nnls(matches @ matches.transpose(1, 2), spectrum @ matches.transpose(1, 2))
        residual = (spectrum - weights @ matches) * measured
        return spectrum, torch.cat([first, (residual.flatten(1) @ columns).topk(SHORTLISTS[1])[1]], 1)

    def _weighted_fit(
        self, classes: Tensor, amplitudes: Tensor, components: Tensor, spectrum: Tensor, measured: Tensor
    ) -> Fit:
        fitted = amplitudes @ components
        residual = spectrum - fitted
        squares, bands = residual * residual, self.blur_bands(fitted * fitted)
        # How far this spectrum's bands differ from the references': the slope of the residual's power on the fit's.
        centred = bands - bands.mean(2, keepdim=True)
        misfit = ((centred * squares).sum(2, keepdim=True) / power(centred)).relu()
        noise = self.blur_noise(squares) + (NOISE_FLOOR * squares.mean(2, keepdim=True) + TINY)
        weighted = components / (noise + (self.height_error**2 + MISFIT_WEIGHT * misfit) * bands)

        # A prior as wide as the first fit's amplitude keeps a faint relative from casting doubt on a strong component.
        prior = amplitudes + PRIOR_FLOOR
        precision = weighted @ components.transpose(1, 2) + self.identity / (prior * prior)
        scales = self._diagonal(precision).sqrt()
        inverse = ridge_inverse(precision / scales / scales.transpose(1, 2), RIDGE)
        # Solving for the correction alone keeps the ridge from spreading a strong component over the others.
        amplitudes = amplitudes + (residual @ weighted.transpose(1, 2) / scales) @ inverse / scales
        leakage = LEAKAGE * amplitudes.amax(2, keepdim=True)
        t = amplitudes / (self._diagonal(inverse) / (scales * scales) + leakage * leakage).sqrt()

        # The harmonic mean finds the noise between any foreign bands.
        fine = measured * self.fine_scale
        level = fine.sum(2, keepdim=True) / ((fine / noise).sum(2, keepdim=True) + TINY)
        tolerance = TOLERATED_NOISE**2 * level + TOLERATED_MISFIT**2 * bands
        return Fit(classes, t, amplitudes, components, spectrum, tolerance)

    def _diagonal(self, matrices: Tensor) -> Tensor:
        """[batch, 1, n]. As a product, because ONNX Runtime is slow to sum over a middle dimension."""
        return self.identity.sum(0, keepdim=True) @ (matrices * self.identity)
