"""Cross-validate by group to blend and calibrate, then let the same networks go on to learn from all the spectra."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ramankit.errors import RamanError
from ramankit.export import Checkpoint
from ramankit.models.blend import MEMBERS, Blend
from ramankit.models.networks.containers import Modules
from ramankit.train.adaptation import inherit, with_exemplars
from ramankit.train.compute import choose_device, reproducible, uses_bfloat16
from ramankit.train.data import Stage, joined
from ramankit.train.loop import History
from ramankit.train.outcome import Trained, conclude, scaled
from ramankit.train.robust import blending, discriminant, references, teaching, threshold
from ramankit.train.robust.augmentation import Augmenter, Limits
from ramankit.train.settings import Settings
from ramankit.train.splitting import assign_folds

Solver = Callable[[float], dict[str, Tensor]]  # From a ridge to weights

FOLDS = 3
PREFERRED_BLEND = {
    "levelled_networks": 10.0,
    "kernel": 8.0,
    "levelled_discriminant": 4.0,
    "plain_networks": 3.0,
    "library": 2.0,
    "plain_discriminant": 1.0,
}
CHOOSING_ROWS = 3000
CHUNK = 256
AUGMENTED_COPIES = 3  # For the kernel
ADAPTING_EFFORT = 0.4


def train(stages: Sequence[Stage], settings: Settings, parent: Checkpoint | None = None) -> Trained:
    """Each stage after the first adapts the model of the one before, as it would adapt `parent`."""
    *earlier, last = stages
    if earlier:
        parent = train(earlier, settings, parent)
    with reproducible(settings.seed, choose_device(settings.device)):
        return Training(last, settings, parent).run()


class Training:
    def __init__(self, stage: Stage, settings: Settings, parent: Checkpoint | None) -> None:
        self.settings, self.parent, self.data = settings, parent, joined(stage)
        self.classes, self.device = len(self.data.classes), choose_device(settings.device)
        everything = with_exemplars(self.data, parent) if parent else self.data
        self.spectra, self.targets = scaled(everything), torch.from_numpy(everything.targets)
        self.replayed = torch.arange(len(everything)) >= len(self.data)
        self.architecture = parent.card.architecture if parent else settings.model or "blend"
        self.alone = self.architecture not in ("blend", "linear")  # A network that the user has named

        folds = self.assign_folds(stage)
        self.folds, self.fold_numbers = torch.from_numpy(folds), np.unique(folds[folds >= 0]).tolist()
        copies = 0 if self.architecture == "linear" else len(self.fold_numbers)
        self.blueprint: dict[str, Any] = {
            "network": "bandnet" if self.architecture == "blend" else self.architecture,
            "points": len(self.data.axis),
            "classes": self.classes,
            "copies": {"levelled": copies, "plain": 0 if self.alone else copies},
            "step": float(np.median(np.diff(self.data.axis))),
            "references": 1 if self.architecture == "linear" else references.for_each_class(self.targets),
        }
        self.model = Blend(**self.blueprint)
        self.augmenter = Augmenter(torch.tensor(self.data.axis, dtype=torch.float32, device=self.device), Limits())
        self.effort = dict.fromkeys(teaching.LESSONS, 0.5)  # Of all the steps, for each of the two phases

    def run(self) -> Trained:
        self.start_committees()
        history = self.teach_networks(hold_out=True)
        held_out = torch.nonzero(self.folds >= 0)[:, 0]
        choosing = held_out[torch.randperm(len(held_out))[:CHOOSING_ROWS]]
        fold_models = [self.without_others(number) for number in range(len(self.fold_numbers))]
        self.solve(fold_models, choosing)
        shares = self.blend(fold_models, choosing)
        measured = held_out[~self.replayed[held_out]]
        logits, novelty = self.out_of_fold(Blend.forward, fold_models, measured)
        history += self.teach_networks(hold_out=False)

        choices = shares | {
            "precision": "bfloat16" if uses_bfloat16(self.settings.precision, self.device) else "float32"
        }
        trained = conclude(
            self.model,
            self.blueprint,
            self.settings,
            fitted=[self.data],
            held_out=self.data.take(measured.numpy()),
            probabilities=logits.softmax(1),
            novelty=novelty,
            history=history,
            choices=choices,
            threshold=self.threshold(novelty),
            parent=self.parent,
        )
        return replace(trained, card=replace(trained.card, architecture=self.architecture))

    def assign_folds(self, stage: Stage) -> NDArray[np.int64]:
        if self.alone:  # It may be large, so it holds out just one part.
            folds = np.repeat([-1, 0], [len(stage.train), len(stage.validation)])
        else:
            folds = assign_folds(self.data.targets, self.data.groups, FOLDS, self.settings.seed)
        if not (folds >= 0).any():
            raise RamanError("no group can be held out without taking a whole class with it; add more groups")
        if self.parent is None:
            return folds
        # Exemplars are held out too for the classes without new spectra, or the blend could neglect those.
        old = self.parent.exemplar_classes.numpy()
        spare = assign_folds(old, None, FOLDS, self.settings.seed)
        return np.concatenate([folds, np.where(np.isin(old, self.data.targets) | ~np.isin(spare, folds), -1, spare)])

    def start_committees(self) -> None:
        earlier = self.parent and self.parent.scorer
        for view, committee in self.model.committees.items():
            ancestor = earlier.committees[view] if isinstance(earlier, Blend) else None
            if ancestor and ancestor.networks:
                committee.centre, committee.gain = ancestor.centre.clone(), ancestor.gain.clone()
                for network, elder in zip(committee.networks, cycle(ancestor.networks)):
                    inherit(network, elder)
                self.effort[view] *= 1 if self.settings.epochs else ADAPTING_EFFORT
            elif view == "plain":  # What all spectra share would drown the small differences.
                spread, committee.centre = torch.std_mean(self.view(view, self.spectra), 0)
                committee.gain = 1 / (spread + spread.mean() + 1e-6)

    def teach_networks(self, hold_out: bool) -> History:
        history: History = []
        model = self.model.to(self.device)
        for view, committee in model.committees.items():
            lesson, prepare = teaching.LESSONS[view], partial(self.prepare, view)
            for number, (network, fold) in enumerate(zip(committee.networks, self.fold_numbers, strict=False), 1):
                rows = self.balanced(torch.nonzero((self.folds != fold) | (not hold_out))[:, 0])
                data = self.spectra[rows].to(self.device), self.targets[rows].to(self.device)
                steps = self.effort[view] * teaching.usual_steps(len(rows), self.classes, self.settings)
                phase = "cross-validating" if hold_out else "finishing"
                title = f"{phase} {view} network {number} of {len(committee.networks)}"
                records = teaching.teach(network, prepare, data, self.augmenter, lesson, steps, self.settings, title)
                if not all(parameter.isfinite().all() for parameter in network.parameters()):
                    raise RamanError("training diverged; try a smaller --lr")
                history += (
                    record | {"view": view, "network": number, "stage": int(not hold_out)} for record in records
                )
        model.cpu().eval()
        return history

    def balanced(self, rows: Tensor) -> Tensor:
        """Repeat a few new spectra until, class for class, they weigh about twice as much as the exemplars."""
        old, new = rows[self.replayed[rows]], rows[~self.replayed[rows]]
        if not len(old) or not len(new):
            return rows
        old_per_class, new_per_class = (len(part) / len(self.targets[part].unique()) for part in (old, new))
        return torch.cat([old, new.repeat(max(1, round(2 * old_per_class / new_per_class)))])

    @torch.no_grad()
    def solve(self, fold_models: list[Blend], rows: Tensor) -> None:
        """Fit the members that need no gradient, for each fold and for the final model."""
        models = [*fold_models, self.model]
        kept = [torch.nonzero(self.folds != fold)[:, 0] for fold in self.fold_numbers] + [torch.arange(len(self.folds))]
        for name in self.model.committees:
            view = self.view(name, self.spectra)
            moments = [discriminant.moments(view[k], self.targets[k], self.replayed[k], self.classes) for k in kept]
            layers = [model.committees[name].discriminant for model in models]
            self.tune(layers, [each.state for each in moments], discriminant.RIDGES, view[rows], rows)
        solvers = []
        for model, seen in zip(models, kept, strict=True):
            seen = references.sample(seen, self.targets, self.replayed, model.library.size)
            references.fill(model, self.spectra[seen], self.targets[seen], self.replayed[seen])
            seen = self.balanced(seen)
            spectra = torch.cat([self.spectra[seen], *map(self.augmented, seen.repeat(AUGMENTED_COPIES).split(CHUNK))])
            targets = self.targets[seen].repeat(1 + AUGMENTED_COPIES)
            solvers.append(references.regression(model.kernel, self.view("rooted", spectra), targets))
        rooted = self.view("rooted", self.spectra[rows])
        self.tune([model.kernel for model in models], solvers, references.RIDGES, rooted, rows)

    def tune(
        self,
        members: Sequence[nn.Module],
        solvers: Sequence[Solver],
        ridges: Sequence[float],
        view: Tensor,
        rows: Tensor,
    ) -> None:
        """Give one member of each fold's model, and of the final one, the ridge that suits the held-out `rows`."""
        candidates = torch.zeros(len(ridges), len(rows), self.classes)
        for fold, member, solver in zip(self.fold_numbers, members, solvers, strict=False):
            mine = self.folds[rows] == fold
            for logits, ridge in zip(candidates, ridges, strict=True):
                member.load_state_dict(solver(ridge), strict=False)
                logits[mine] = member(view[mine])
        best = ridges[blending.choose(candidates, self.targets[rows])]
        for member, solver in zip(members, solvers, strict=True):
            member.load_state_dict(solver(best), strict=False)

    def blend(self, fold_models: list[Blend], rows: Tensor) -> dict[str, float]:
        """Weigh the members by how they do on `rows`, and return their shares."""
        names = self.voters()
        opinions = self.out_of_fold(lambda model, x: map(model.opinions(x)[0].__getitem__, names), fold_models, rows)
        preferred = torch.tensor([PREFERRED_BLEND[name] for name in names])
        shares, weights = blending.blend_weights(torch.stack(opinions), self.targets[rows], preferred)
        for model in (*fold_models, self.model):
            model.trust.zero_()[[MEMBERS.index(name) for name in names]] = weights
        return {name: round(share, 3) for name, share in zip(names, shares.tolist(), strict=True)}

    def voters(self) -> list[str]:
        if self.alone:
            return ["levelled_networks"]
        return [name for name in MEMBERS if self.architecture == "blend" or name.endswith("discriminant")]

    def without_others(self, number: int) -> Blend:
        """The model with only the networks that have not seen one fold."""
        twin = deepcopy(self.model)
        for committee in twin.committees.values():
            committee.networks = Modules(*list(committee.networks)[number : number + 1])
        return twin

    @torch.no_grad()
    def out_of_fold(
        self, ask: Callable[[Blend, Tensor], Iterable[Tensor]], fold_models: list[Blend], rows: Tensor
    ) -> list[Tensor]:
        """What each of `rows` gets from the model that has not seen it."""
        order = self.folds[rows].argsort(stable=True)
        answers = [
            ask(model, self.spectra[chunk])
            for fold, model in zip(self.fold_numbers, fold_models, strict=True)
            for chunk in rows[self.folds[rows] == fold].split(CHUNK)
            if len(chunk)
        ]
        return [torch.cat(parts)[order.argsort()] for parts in zip(*answers, strict=True)]

    def threshold(self, held_out_novelty: Tensor) -> float:
        wanted = float(held_out_novelty.quantile(threshold.ANSWERED))
        if self.parent and len(np.unique(self.data.targets)) < self.classes:
            # Nothing shows how the other classes fare on the new instrument, so there is no ground to loosen.
            wanted = min(wanted, self.parent.card.novelty_threshold)
        return threshold.choose(self.model, self.augmenter, self.spectra, wanted)

    def augmented(self, rows: Tensor) -> Tensor:
        spectra = self.spectra[rows].to(self.device)
        baseline = self.augmenter.baseline(spectra)
        return self.augmenter.measure(spectra - baseline, baseline, self.augmenter.uniform(len(rows))).cpu()

    def view(self, name: str, spectra: Tensor) -> Tensor:
        return torch.cat([self.model.views(self.model.views.bands(chunk), name) for chunk in spectra.split(CHUNK)])

    def prepare(self, view: str, spectra: Tensor) -> Tensor:
        return self.model.committees[view].prepare(self.model.views(self.model.views.bands(spectra), view))
