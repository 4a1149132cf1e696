"""The known components of a spectrum, and their shares of its signal.

Non-negative least squares (NNLS) proposes components. Its residual shows how far each part of the spectrum can be
trusted. A weighted fit then gives each component a t statistic, which counts for more the more bands it rests on and
the better these fit. docs/mixtures.md says how the constants were chosen.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from ramankit.models.decision import Mixture
from ramankit.models.least_squares import nnls, ridge_inverse
from ramankit.models.preprocessing.linear_bandpass import SHIFTS, TINY, BandPass, blur, power, unit

MOST_COMPONENTS = 6
CANDIDATES = MOST_COMPONENTS + 1  # One spare, for a wrong proposal
MOST_FITTED_WHOLE = 128  # References. Of more, only a shortlist is fitted.
SHORTLISTS = (8, 12)  # The references most like the spectrum, and those most like what they leave of it

SHIFT_PENALTY = 0.1  # By how much a shift must raise the log odds of the explained variance; twice that at 20 cm-1
INVERSE_TEMPERATURE = 30.0

REGION, MOST_REGIONS = 300.0, 16  # cm-1 over which the gain and the references' power may change
BALANCE, BALANCE_FLOOR = 1.3, 0.66  # NNLS weighs a region by this negative power of the references' power there.
GAIN_PRIOR = 0.06  # Of the fit's power. A region with less keeps a gain near 1.

NOISE_WIDTH, NOISE_FLOOR = 17.0, 0.035  # cm-1 over which the residual's power is averaged, and a share of its mean
FIRST_HEIGHT_ERROR, HEIGHT_ERROR = 0.88, 0.29  # Of a band's height, before the misfit is known and beside it
PRIOR_WIDTH, PRIOR_FLOOR, RIDGE = 3.4, 0.016, 0.01

# A t is as the fit gives it when it rests on 15 features 4 cm-1 apart, with 40% of their power unexplained.
USUAL_SUPPORT, USUAL_SPACING, USUAL_MISMATCH = 15.0, 4.0, 0.4
SUPPORT_POWER, MISMATCH_RATE = 0.55, 3.5

LEAST_T = 5.8  # For the second component, which makes the spectrum a mixture, and for the third
RANK_POWER = 0.58  # The more components are found, the likelier is another: the n-th needs (n - 2) ** -0.58 of that.
# More classes offer more chance fits, so the limits and HEIGHT_ERROR grow as powers of their number in this range.
FEW_CLASSES, MANY_CLASSES, T_GROWTH, ERROR_GROWTH = 5, 2000, 0.31, 0.1
# So do foreign bands. The second component's limit grows with the share of features that stand out of the residual.
CLUTTER_NOISE, CLUTTER_MISFIT = 5.0, 0.14  # In standard deviations, and of a band's height
USUAL_CLUTTER, CLUTTER_RATE = 0.045, 8.9
LOOK_ALIKE = 0.9  # The correlation above which two components are not told apart
LEAST_FITTED = 0.12  # Of the spectrum's power. Noise or an unknown material fits less, and counts as all clutter.
EVIDENT = 25.0  # Above the second component's limit: one component is plainly there, whatever else is.

TOLERATED_MISFIT, TOLERATED_NOISE = 0.3, 3.5  # Of a band's height, and in standard deviations: not "unexplained"


class Fit(NamedTuple):
    """Of each row's candidate components."""

    classes: Tensor  # [batch, candidates], or [candidates] if that is all of them
    t: Tensor  # [batch, 1, candidates]: the amplitude over its standard error, adjusted for its bands
    clutter: Tensor  # [batch, 1, 1]: the factor, from 1, by which foreign bands raise the second component's limit
    amplitudes: Tensor  # [batch, 1, candidates]
    components: Tensor  # [batch, candidates, features], of unit length
    spectrum: Tensor  # [batch, 1, features], of unit length
    tolerance: Tensor  # [batch, 1, features]: the squared residual that noise and ordinary misfit account for


class Unmixer(nn.Module):
    """`size` references of `classes` materials, on an axis with `step` cm-1 between its points.

    A second component needs a t above `mixture_t`, and a third one above `least_t`. `leakage` is an error in every
    amplitude, as a share of the largest, for materials whose own spectra vary. Training may raise all three.
    """

    def __init__(
        self,
        points: int,
        step: float,
        classes: int,
        size: int,
        least_t: float = 0.0,
        mixture_t: float = 0.0,
        leakage: float = 0.0,
    ) -> None:
        super().__init__()
        self.points, self.step, self.class_count, self.bandpass = points, step, classes, BandPass(points, step)
        self.references = nn.Buffer(torch.zeros(size, self.bandpass.size, dtype=torch.int8))  # At any scale
        self.classes = nn.Buffer(torch.zeros(size, dtype=torch.int32))
        crowding = min(max(classes, FEW_CLASSES), MANY_CLASSES) / FEW_CLASSES
        self.height_error, self.leakage = HEIGHT_ERROR * crowding**ERROR_GROWTH, leakage
        usual = LEAST_T * crowding**T_GROWTH
        self.least_t, self.mixture_t = least_t or usual, mixture_t or usual
        self.blur = blur(NOISE_WIDTH / self.bandpass.spacing)
        shifts = torch.tensor(SHIFTS)
        costs = SHIFT_PENALTY * ((shifts != 0) + (shifts / 20) ** 2)
        self.shift_prior = nn.Buffer(-INVERSE_TEMPERATURE * costs, persistent=False)
        self.fine_scale = nn.Buffer(
            (torch.arange(self.bandpass.size) < self.bandpass.fine_size).float(), persistent=False
        )
        self.regions = nn.Buffer(self.bandpass.regions(REGION, MOST_REGIONS), persistent=False)
        self.identity = nn.Buffer(torch.eye(min(CANDIDATES, classes)), persistent=False)

    def config(self) -> tuple[int, float, int, int, float, float, float]:
        """The constructor's arguments."""
        shape = self.points, self.step, self.class_count, len(self.references)
        return *shape, self.least_t, self.mixture_t, self.leakage

    def macs(self) -> int:
        """Multiply-accumulates for one spectrum, in its products and convolutions."""
        counts = []
        for rows in (1, 2):  # What the references alone cost, a runtime does once as it loads.
            with torch.no_grad(), FlopCounterMode(display=False) as counter:
                self(torch.zeros(rows, self.points))
            counts.append(counter.get_total_flops())
        return int(counts[1] - counts[0]) // 2

    def forward(self, scaled: Tensor) -> Mixture:
        fit = self.fit(scaled)
        count = min(MOST_COMPONENTS, self.class_count)
        ranked = fit.t.topk(count)[0]
        limits = [0.0, 0.0, *(self.least_t * rank**-RANK_POWER for rank in range(1, count - 1))]
        # The last component that passes its rank's limit carries those before it, as in Benjamini and Hochberg's test.
        passed = (ranked > torch.tensor(limits)) & (ranked[..., 1:2] > self.mixture_t * fit.clutter)
        first = ranked[..., :1]
        amplitudes = torch.where(fit.t < torch.where(passed, ranked, first).amin(2, keepdim=True), 0.0, fit.amplitudes)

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
        return Mixture(shares, (foreign / total).reshape(-1), first.reshape(-1) > self.mixture_t + EVIDENT)

    def fit(self, scaled: Tensor) -> Fit:
        # The exporter cannot fold `clamp`, so the file keeps the bytes, and a runtime converts them as it loads.
        references, classes = unit(self.references.clamp(-127, 127).float()), self.classes.long()
        balance = self._balance(references)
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
        balanced = references * balance
        scales = power(balanced).rsqrt()
        balanced = balanced * scales
        gram, products = balanced @ balanced.transpose(-1, -2), spectrum @ (balanced * balance).transpose(-1, -2)
        weights = members * scales.transpose(-1, -2) * (nnls(gram, products) + 1e-5)
        if int(members.shape[-2]) > CANDIDATES:
            best = weights.sum(2).topk(int(self.identity.shape[0]))[1]
            classes = classes[best] if classes.dim() == 1 else classes.gather(1, best)
            weights = weights.gather(1, best[:, :, None].expand(-1, -1, int(weights.shape[2])))
        gain = self._gain(self._total(weights) @ references * measured, spectrum)
        components = weights @ references * (gain * measured)
        overlaps = components @ components.transpose(1, 2)
        lengths = (self._diagonal(overlaps) + TINY).sqrt()
        across = lengths.transpose(1, 2)
        fit = self._weighted_fit(classes, lengths, components / across, spectrum, measured)
        # Two measurements of one material fit a third better than either does, so only the larger of them counts.
        copies = self._total(((overlaps > LOOK_ALIKE * lengths * across) & (across > lengths)).float())
        return fit._replace(t=torch.where(copies > 0, 0.0, fit.t))

    def _balance(self, references: Tensor) -> Tensor:
        """Weights that keep the strongest regions, such as the C-H stretches, from deciding alone."""
        fine = self.regions * self.fine_scale
        local = (references * references).mean(0, keepdim=True) @ fine.T / fine.sum(1) @ self.regions
        return (local / (local.mean() + TINY) + BALANCE_FLOOR) ** (-BALANCE / 2)

    def _gain(self, fitted: Tensor, spectrum: Tensor) -> Tensor:
        """How this detector's response differs from the references', smoothly along the axis."""
        squares = fitted * fitted
        prior = GAIN_PRIOR * squares.sum(2, keepdim=True) + TINY
        return (
            (((fitted * spectrum) @ self.regions.T).relu() + prior) / (squares @ self.regions.T + prior) @ self.regions
        )

    def _aligned(self, shifted: Tensor, measured: Tensor, references: Tensor) -> Tensor:
        """The features at the shift that suits some reference best. The choice is soft, so rounding cannot flip it."""
        fine = unit(references[..., : self.bandpass.fine_size]).transpose(-1, -2)
        best = (shifted @ fine).amax(2)[:, None]
        # A shift changes the power little, except where it moves a band past an end.
        explained = (best * best / power(shifted[:, :1])).clamp(1e-3, 1.0)
        chances = (self.shift_prior + INVERSE_TEMPERATURE * (explained / (1.01 - explained)).log()).softmax(2)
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
        # NNLS let strong bands patch each other's misfit. One weighted step undoes most of that, with no inverse.
        columns = components.transpose(1, 2)
        residual, _, bands, noise = self._residual(amplitudes @ components, spectrum)
        weighted = components / (noise + FIRST_HEIGHT_ERROR**2 * bands)
        step = residual @ weighted.transpose(1, 2) / (self._total((weighted @ columns).abs()) + TINY)
        amplitudes = (amplitudes + 2 * step).relu()

        residual, squares, bands, noise = self._residual(amplitudes @ components, spectrum)
        misfit = (bands * squares).sum(2, keepdim=True) / power(bands)  # How far these bands differ from the references
        weights = 1 / (noise + (self.height_error**2 + misfit) * bands)
        weighted = components * weights
        # A prior in proportion to the amplitude keeps a faint relative from casting doubt on a strong component.
        prior = PRIOR_WIDTH * amplitudes + PRIOR_FLOOR
        gram = weighted @ columns
        precision = gram + self.identity / (prior * prior)
        diagonal = self._diagonal(precision)
        scales = diagonal.sqrt()
        inverse = ridge_inverse(precision / scales / scales.transpose(1, 2), RIDGE)
        # Solving for the correction alone keeps the ridge from spreading a strong component over the others.
        amplitudes = (amplitudes + (residual @ weighted.transpose(1, 2) / scales) @ inverse / scales).relu()
        # A finer grid has more features and no more information.
        grid = (USUAL_SPACING / self.bandpass.spacing) ** (1 + 2 * SUPPORT_POWER)
        credibility = self._credibility(components * components, amplitudes, weights, squares, self._diagonal(gram))
        variance = self._diagonal(inverse) * grid / (diagonal * credibility * credibility)
        if self.leakage:
            variance = variance + (self.leakage * amplitudes.amax(2, keepdim=True)).square()
        t = amplitudes / (variance + TINY).sqrt()

        # The harmonic mean finds the noise between any foreign bands.
        fine = measured * self.fine_scale
        level = fine.sum(2, keepdim=True) / ((fine / noise).sum(2, keepdim=True) + TINY)
        standing_out = squares / (squares + CLUTTER_MISFIT**2 * bands + (CLUTTER_NOISE**2 * level + TINY))
        share = standing_out.sum(2, keepdim=True) / (measured.sum(2, keepdim=True) + TINY)
        share = torch.where(bands.sum(2, keepdim=True) > LEAST_FITTED, share, 1.0)
        clutter = (CLUTTER_RATE * (share - USUAL_CLUTTER).relu()).exp()
        tolerance = TOLERATED_NOISE**2 * level + TOLERATED_MISFIT**2 * self.blur(bands)
        return Fit(classes, t, clutter, amplitudes, components, spectrum, tolerance)

    def _residual(self, fitted: Tensor, spectrum: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The residual, its square, the fit's square, and the residual's local power."""
        residual = spectrum - fitted
        squares = residual * residual
        noise = self.blur(squares) + (NOISE_FLOOR * squares.mean(2, keepdim=True) + TINY)
        return residual, squares, fitted * fitted, noise

    def _credibility(
        self, shapes: Tensor, amplitudes: Tensor, weights: Tensor, squares: Tensor, total: Tensor
    ) -> Tensor:
        """A factor for each t. A chance fit rests on few features, and leaves much of their power unexplained.

        `shapes` are the components squared. Times `weights`, they are each feature's part of a t's `total` precision.
        """
        total = total.clamp(min=TINY)
        support = total * total / ((weights * weights) @ (shapes * shapes).transpose(1, 2) + TINY)
        explained = shapes * (amplitudes * amplitudes).transpose(1, 2)
        mismatch = (weights * squares) @ (shapes / (explained + (squares + TINY))).transpose(1, 2) / total
        return (support / USUAL_SUPPORT) ** SUPPORT_POWER * (MISMATCH_RATE * (USUAL_MISMATCH - mismatch)).exp()

    def _total(self, rows: Tensor) -> Tensor:
        """The sum over the candidates. As a product, because ONNX Runtime is slow to sum over a middle dimension."""
        return self.identity.sum(0, keepdim=True) @ rows

    def _diagonal(self, matrices: Tensor) -> Tensor:
        return self._total(matrices * self.identity)
