"""The spectra that an ensemble's members learn from, and the means to augment them and to train a network."""

from functools import cached_property
from operator import attrgetter

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ramankit.errors import RamanError
from ramankit.export import Checkpoint
from ramankit.models.ensemble.ensemble import Ensemble
from ramankit.models.ensemble.member import Augmentation, Member, Normalisation
from ramankit.models.networks.network import Network
from ramankit.train.compute import choose_device
from ramankit.train.data import Labelled
from ramankit.train.exemplars import cluster_weights, with_exemplars
from ramankit.train.loop import History
from ramankit.train.robust import networks
from ramankit.train.robust.augmentation import Augmenter, Limits
from ramankit.train.settings import Settings

CHUNK = 256
REFERENCES = 256  # In all, unless there are more classes
SPECTRA_PER_REFERENCE = 40  # At most
AUGMENTED_COPIES = 3
ADAPTING_STEPS = 0.4  # Of the usual number


def references_per_class(targets: Tensor) -> int:
    counts = targets.bincount()
    return max(1, min(REFERENCES // len(counts), int(counts.max()) // 2))


class Pool:
    """All the spectra of one stage: the new ones, then a pretrained model's exemplars."""

    def __init__(self, data: Labelled, settings: Settings, pretrained: Checkpoint | None) -> None:
        everything = with_exemplars(data, pretrained) if pretrained else data
        self.settings, self.pretrained, self.device = settings, pretrained, choose_device(settings.device)
        self.spectra, self.targets, self.classes = (
            everything.scaled(),
            torch.from_numpy(everything.targets),
            len(data.classes),
        )
        self.replayed = torch.arange(len(everything)) >= len(data)
        self.augmenter = Augmenter(torch.tensor(data.axis, dtype=torch.float32, device=self.device), Limits())
        self.history: History = []

    def pretrained_member(self, name: str) -> Member | None:
        scorer = self.pretrained and self.pretrained.scorer
        return scorer.members[name] if isinstance(scorer, Ensemble) and name in scorer.members else None

    def balanced(self, rows: Tensor) -> Tensor:
        """Repeat a few new spectra until, class for class, they weigh about twice as much as the exemplars."""
        old, new = rows[self.replayed[rows]], rows[~self.replayed[rows]]
        if not len(old) or not len(new):
            return rows
        old_per_class, new_per_class = (len(part) / len(self.targets[part].unique()) for part in (old, new))
        return torch.cat([old, new.repeat(max(1, round(2 * old_per_class / new_per_class)))])


class Subset:
    """Some rows of the pool, as the `TrainingSet` of one model. It starts by giving the alignment its references."""

    def __init__(self, pool: Pool, model: Ensemble, rows: Tensor, title: str) -> None:
        self.pool, self.preprocessing, self.rows, self.title = pool, model.preprocessing, rows, title
        self.targets, self.replayed = pool.targets[rows], pool.replayed[rows]
        alignment = self.preprocessing.alignment
        shuffled = rows[torch.randperm(len(rows))]
        cells = 2 * pool.targets[shuffled] + pool.replayed[shuffled]
        self.sample = torch.cat(
            [shuffled[cells == cell][: SPECTRA_PER_REFERENCE * alignment.size] for cell in cells.unique()]
        )
        band_passed = alignment.unshifted_features(self._normalised(pool.spectra[self.sample], attrgetter("local_snv")))
        self.clusters = [self._clusters(band_passed, target) for target in range(pool.classes)]
        alignment.references = normalize(self._means(band_passed)).T.contiguous()

    def features(self, normalisation: Normalisation) -> Tensor:
        return self._normalised(self.pool.spectra[self.rows], normalisation)

    def references(self, normalisation: Normalisation) -> Tensor:
        return self._means(self._normalised(self.pool.spectra[self.sample], normalisation))

    def augmented(self, normalisation: Normalisation) -> tuple[Tensor, Tensor]:
        spectra, targets = self._augmented
        return self._normalised(spectra, normalisation), targets

    def train(self, network: Network, normalisation: Normalisation, augmentation: Augmentation) -> None:
        """Half of a network's steps are on its fold, and half on all the spectra."""
        pool, rows, settings = self.pool, self.pool.balanced(self.rows), self.pool.settings
        steps = networks.usual_steps(len(rows), pool.classes, settings) / 2
        if pool.pretrained and not settings.epochs:
            steps *= ADAPTING_STEPS
        data = pool.spectra[rows].to(pool.device), pool.targets[rows].to(pool.device)
        preprocessing = self.preprocessing.to(pool.device)
        records = networks.train_network(
            network.to(pool.device),
            lambda spectra: normalisation(preprocessing.unaligned(spectra)),
            *(data, pool.augmenter, augmentation, steps, settings, self.title),
        )
        network.cpu(), preprocessing.cpu()
        if not all(parameter.isfinite().all() for parameter in network.parameters()):
            raise RamanError("training diverged; try a smaller --lr")
        pool.history += (record | {"stage": int(len(self.rows) == len(pool.targets))} for record in records)

    @cached_property
    def _augmented(self) -> tuple[Tensor, Tensor]:
        pool, rows = self.pool, self.pool.balanced(self.sample)
        copies = [pool.spectra[rows]]
        for chunk in rows.repeat(AUGMENTED_COPIES).split(CHUNK):
            spectra = pool.spectra[chunk].to(pool.device)
            baseline = pool.augmenter.baseline(spectra)
            copies.append(
                pool.augmenter.measure(spectra - baseline, baseline, pool.augmenter.uniform(len(chunk))).cpu()
            )
        return torch.cat(copies), pool.targets[rows].repeat(1 + AUGMENTED_COPIES)

    def _normalised(self, spectra: Tensor, normalisation: Normalisation) -> Tensor:
        return torch.cat([normalisation(self.preprocessing.unaligned(chunk)) for chunk in spectra.split(CHUNK)])

    def _clusters(self, features: Tensor, target: int) -> tuple[Tensor, Tensor]:
        """A class's places in the sample, and the weights that average them into its references.

        Exemplars get half of the references if the class also has new spectra.
        """
        size, of_class = self.preprocessing.alignment.size, self.pool.targets[self.sample] == target
        replayed = self.pool.replayed[self.sample]
        parts = [places for old in (False, True) if len(places := torch.nonzero(of_class & (replayed == old))[:, 0])]
        weights = torch.block_diag(*(cluster_weights(features[places], size // len(parts)) for places in parts))
        return torch.cat(parts), weights[torch.arange(size) % len(weights)]

    def _means(self, values: Tensor) -> Tensor:
        return torch.cat([weights @ values[places] for places, weights in self.clusters])
