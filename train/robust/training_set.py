"""The spectra that an ensemble's members learn from, and the means to augment them and to train a network."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ramankit.export import Checkpoint
from ramankit.models.ensemble.ensemble import Ensemble
from ramankit.models.ensemble.member import Normalisation
from ramankit.models.networks.network import Network
from ramankit.models.preprocessing.features import Features, Preprocessing
from ramankit.models.preprocessing.span import measured_indices
from ramankit.train import progress
from ramankit.train.compute import choose_device
from ramankit.train.data import Labelled
from ramankit.train.exemplars import cluster_weights, with_exemplars
from ramankit.train.loop import History
from ramankit.train.robust import networks
from ramankit.train.robust.augmentation import Augmenter, Limits, cut
from ramankit.train.robust.examples import Examples
from ramankit.train.settings import Settings

CHUNK = 256
REFERENCES = 256  # In all, unless there are more classes
SPECTRA_PER_REFERENCE = 40  # At most
AUGMENTED_COPIES = 3
AUGMENTED_STRENGTH = 0.6  # At most
DISTINCT, SUBTLE = 0.3, 0.7  # The usual correlation between the mean spectra of two classes
SUBTLE_STRENGTH = 0.35  # Of the augmentation, as small differences would not survive all of it
ADAPTING_STEPS = 0.4  # Of the usual number


def references_per_class(targets: Tensor) -> int:
    counts = targets.bincount()
    return max(1, min(REFERENCES // len(counts), int(counts.max()) // 2))


class StageData:
    """All the spectra of one stage: the new ones, then a pretrained model's exemplars."""

    def __init__(self, data: Labelled, settings: Settings, pretrained: Checkpoint | None) -> None:
        everything = with_exemplars(data, pretrained) if pretrained else data
        self.settings, self.device, self.classes = settings, choose_device(settings.device), len(data.classes)
        self.spectra, self.targets = everything.scaled(), torch.from_numpy(everything.targets)
        self.replayed = torch.arange(len(everything)) >= len(data)
        self.groups = torch.full_like(self.targets, -1)
        if data.groups is not None:
            self.groups[: len(data)] = torch.from_numpy(data.groups)
        self.augmenter = Augmenter(torch.tensor(data.axis, dtype=torch.float32, device=self.device), Limits())
        # A retired model's networks have another shape, or other inputs. Only its exemplars carry over.
        self.pretrained = pretrained.scorer if pretrained and isinstance(pretrained.scorer, Ensemble) else None
        self.step = data.step
        self.preprocessing = Preprocessing(len(data.axis), self.step, classes=1, references=1)  # It aligns nothing.
        self.subtlety = self._subtlety()
        self._examples: Examples | None = None
        self.history: History = []

    def balanced(self, rows: Tensor) -> Tensor:
        """Repeat a few new spectra until, class for class, they weigh about twice as much as the exemplars."""
        old, new = rows[self.replayed[rows]], rows[~self.replayed[rows]]
        if not len(old) or not len(new):
            return rows
        old_per_class, new_per_class = (len(part) / len(self.targets[part].unique()) for part in (old, new))
        return torch.cat([old, new.repeat(max(1, round(2 * old_per_class / new_per_class)))])

    def augmented(self, rows: Tensor) -> Tensor:
        spectra, augmenter = self.spectra[rows].to(self.device), self.augmenter
        baseline, strength = augmenter.baseline(spectra), AUGMENTED_STRENGTH * augmenter.uniform(len(rows))
        return cut(augmenter.measure(spectra - baseline, baseline, strength), *measured_indices(spectra)).cpu()

    def features(self, rows: Tensor) -> Iterator[Features]:
        return (self.preprocessing.unaligned(self.spectra[chunk]) for chunk in rows.split(CHUNK))

    def examples(self, inputs: Normalisation) -> Examples:
        if self._examples is None:
            preprocessing = deepcopy(self.preprocessing).to(self.device)
            self._examples = Examples(
                *(self.spectra, self.targets, self.balanced(torch.arange(len(self.targets))), self.augmenter),
                strength=1 - (1 - SUBTLE_STRENGTH) * self.subtlety,
                prepare=lambda spectra: inputs(preprocessing.unaligned(spectra)),
            )
        return self._examples

    def _subtlety(self) -> float:
        """From 0, where the classes have bands of their own, to 1, where they share them all, as cells do."""
        spectra = torch.cat([each.binned_local_snv for each in self.features(torch.arange(len(self.targets)))])
        means = normalize(torch.zeros(self.classes, spectra.shape[1]).index_add(0, self.targets, spectra))
        correlation = float((means @ means.T)[~torch.eye(self.classes, dtype=torch.bool)].median())
        return min(max((correlation - DISTINCT) / (SUBTLE - DISTINCT), 0), 1)


class TrainingRows:
    """Some rows of the stage, as the `TrainingSet` of one model. It starts by giving the alignment its references."""

    def __init__(self, stage: StageData, model: Ensemble, rows: Tensor, networks: int = 1) -> None:
        self.stage, self.alignment, self.rows, self.networks = stage, model.preprocessing.alignment, rows, networks
        self.targets, self.groups, self.replayed = stage.targets[rows], stage.groups[rows], stage.replayed[rows]
        alignment, shuffled = self.alignment, torch.randperm(len(rows))
        cells = (2 * self.targets + self.replayed)[shuffled]
        most = SPECTRA_PER_REFERENCE * alignment.size
        self.sample = torch.cat([shuffled[cells == cell][:most] for cell in cells.unique()])  # Places in `rows`
        local_snv = self._imputed(self.sample, lambda features: (features.local_snv, features.mask))
        band_passed = alignment.unshifted(local_snv)
        self.clusters = [self._clusters(band_passed, target) for target in range(stage.classes)]
        alignment.references.store(normalize(self._means(band_passed)))

    def features(self, normalisation: Normalisation) -> Tensor:
        return self._imputed(torch.arange(len(self.rows)), lambda x: (normalisation(x), x.binned_mask))

    def references(self, normalisation: Normalisation) -> Tensor:
        return self._means(self._imputed(self.sample, lambda x: (normalisation(x), x.binned_mask)))

    def augmented(self) -> tuple[Sequence[Features], Tensor]:
        return self._augmented

    def train(self, network: Network, inputs: Normalisation) -> None:
        """Half of a network's steps are on its fold, and half on all the spectra."""
        stage, settings = self.stage, self.stage.settings
        everything = torch.arange(len(stage.targets))
        steps = networks.usual_steps(len(stage.balanced(self.rows)), stage.classes, settings) / 2
        if stage.pretrained and not settings.epochs:
            steps *= ADAPTING_STEPS
        batches = stage.examples(inputs).batches(
            torch.isin(everything, self.rows), settings.batch_size or networks.BATCH_SIZE
        )
        with progress.part(0.9 / self.networks):
            records = networks.train_network(network, batches, steps, settings)
        stage.history += (record | {"stage": int(len(self.rows) == len(everything))} for record in records)

    @cached_property
    def _augmented(self) -> tuple[list[Features], Tensor]:
        stage, rows = self.stage, self.stage.balanced(self.rows[self.sample])
        chunks = [*stage.spectra[rows].split(CHUNK), *map(stage.augmented, rows.repeat(AUGMENTED_COPIES).split(CHUNK))]
        return list(map(stage.preprocessing.unaligned, chunks)), stage.targets[rows].repeat(1 + AUGMENTED_COPIES)

    def _imputed(self, places: Tensor, values_and_mask: Callable[[Features], tuple[Tensor, Tensor]]) -> Tensor:
        """What a spectrum lacks is filled with its class's mean; or with everyone's, if its whole class lacks it."""
        chunks = self.stage.features(self.rows[places])
        values, mask = map(torch.cat, zip(*map(values_and_mask, chunks), strict=True))
        targets, zeros = self.targets[places], torch.zeros(self.stage.classes, values.shape[1])
        sums, counts = zeros.index_add(0, targets, values), zeros.index_add(0, targets, mask)
        means = (sums + 1e-3 * sums.sum(0) / counts.sum(0).clamp(min=1)) / (counts + 1e-3)
        return values + (1 - mask) * means[targets]

    def _clusters(self, features: Tensor, target: int) -> tuple[Tensor, Tensor]:
        """A class's places in the sample, and the weights that average them into its references.

        Exemplars get half of the references if the class also has new spectra.
        """
        size, of_class = self.alignment.size, self.targets[self.sample] == target
        replayed = self.replayed[self.sample]
        parts = [places for old in (False, True) if len(places := torch.nonzero(of_class & (replayed == old))[:, 0])]
        weights = torch.block_diag(*(cluster_weights(features[places], size // len(parts)) for places in parts))
        return torch.cat(parts), weights[torch.arange(size) % len(weights)]

    def _means(self, values: Tensor) -> Tensor:
        return torch.cat([weights @ values[places] for places, weights in self.clusters])
