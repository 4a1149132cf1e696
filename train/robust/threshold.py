"""The novelty above which a spectrum is unknown, set without any foreign spectra."""

import torch
from torch import Tensor

from ramankit.models.preprocessing.scaling import min_max
from ramankit.models.scorer import Scorer
from ramankit.train.robust.augmentation import Augmenter
from ramankit.train.robust.outliers import blanks, synthetic_outliers

ANSWERED = 0.9  # Of the held-out spectra
USUAL = 0.5  # Leaves room for another instrument
STRICTEST = 0.2
OUTLIERS_ACCEPTED = 0.01
TRIALS, CHUNK = 2048, 256


@torch.no_grad()
def choose(model: Scorer, augmenter: Augmenter, spectra: Tensor, wanted: float) -> float:
    """Loosen the usual threshold towards `wanted` while synthetic outliers stay out; but stay below every blank.

    Only where a class is itself blank, such as a bare substrate, does the strictest threshold take over.
    """

    def novelty(simulated: Tensor) -> Tensor:
        return torch.cat([model(min_max(chunk).cpu())[1] for chunk in simulated.split(CHUNK)]).nan_to_num(1)

    real = spectra[torch.randint(len(spectra), (TRIALS,))].to(augmenter.device)
    baseline = augmenter.baseline(real)
    loosest = float(novelty(baseline + synthetic_outliers(augmenter, real - baseline)).quantile(OUTLIERS_ACCEPTED))
    below_blanks = 0.9 * float(novelty(blanks(augmenter, TRIALS)).min())
    return max(min(max(min(wanted, loosest), USUAL), below_blanks), STRICTEST)


def similarity_range(similarities: Tensor, targets: Tensor) -> Tensor:
    """For a model without networks, the similarities at which a spectrum is wholly foreign, and wholly familiar.

    It is foreign once it is as far from its class as the next class usually is, or far beyond the held-out spectra.
    """
    own = similarities.gather(1, targets[:, None])[:, 0]
    rival, usual = similarities.scatter(1, targets[:, None], -1).amax(1).median(), own.median()
    far = usual - 2 * (usual - own.quantile(0.1)) - 1e-3
    return torch.stack([rival.minimum(far).clamp(min=0), usual.clamp(min=1e-3)])
