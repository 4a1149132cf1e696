"""Cross-validate by group, keep the networks of all folds, and blend them with a discriminant."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

from ramankit.errors import RamanError
from ramankit.export import Checkpoint
from ramankit.models.blend import Blend
from ramankit.models.identifier import min_max
from ramankit.models.views import VIEWS
from ramankit.train.adaptation import inherit, with_exemplars
from ramankit.train.compute import choose_device, reproducible, uses_bfloat16
from ramankit.train.data import Labelled, Stage, joined
from ramankit.train.loop import History
from ramankit.train.outcome import Trained, conclude, scaled
from ramankit.train.robust import blending, discriminant, teaching
from ramankit.train.robust.augmentation import Augmenter, Limits
from ramankit.train.robust.impostors import blanks
from ramankit.train.settings import Settings
from ramankit.train.splitting import assign_folds

FOLDS = 3
CHOOSING_ROWS = 3000
CHUNK = 256
ADAPTING_EFFORT = 0.4
ANSWERED = 0.95
STRICTEST = 0.3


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
        self.architecture = parent.card.architecture if parent else settings.model or "blend"
        self.blueprint = _blueprint(self.data, self.architecture)
        copies = self.blueprint["copies"]["levelled"]
        folds = assign_folds(self.data.targets, self.data.groups, FOLDS, settings.seed)
        if copies == 1:  # A single network can hold out only one part.
            folds = np.repeat([-1, 0], [len(stage.train), len(stage.validation)])
        if parent:
            # Exemplars stand in for the old data, and are held out too for the classes that have nothing else.
            old = parent.exemplar_classes.numpy()
            spare = assign_folds(old, None, FOLDS if copies != 1 else 5, settings.seed)
            unused = np.isin(old, self.data.targets) | ~np.isin(spare, folds)
            folds = np.concatenate([folds, np.where(unused, -1, spare)])
        self.replayed = torch.arange(len(folds)) >= len(self.data)
        self.folds = torch.from_numpy(folds)
        self.fold_numbers = np.unique(folds[folds >= 0]).tolist()
        self.blueprint["copies"] = {
            view: min(n, len(self.fold_numbers)) for view, n in self.blueprint["copies"].items()
        }
        self.model = Blend(**self.blueprint)
        self.augmenter = Augmenter(torch.tensor(self.data.axis, dtype=torch.float32, device=self.device), Limits())

    def run(self) -> Trained:
        history = self.teach_networks()
        with torch.no_grad():
            held_out = torch.nonzero(self.folds >= 0)[:, 0]
            rows = held_out[torch.randperm(len(held_out))[:CHOOSING_ROWS]]
            strength = torch.ones(len(rows), 1, device=self.device)
            shifted = min_max(self.augmenter(self.spectra[rows].to(self.device), strength)).cpu()
            fold_models, choices = self.blend(rows, shifted)
            measured = held_out[~self.replayed[held_out]]
            logits, novelty = self.out_of_fold(fold_models, measured, self.spectra[measured])
            threshold = self.threshold(novelty, self.out_of_fold(fold_models, rows, shifted)[1])
        self.blueprint["copies"] = {view: len(committee.networks) for view, committee in self.model.committees.items()}
        choices["precision"] = "bfloat16" if uses_bfloat16(self.settings.precision, self.device) else "float32"
        answers = self.data.take(measured.numpy()), logits.softmax(1), novelty
        trained = conclude(
            self.model, self.blueprint, self.settings, [self.data], *answers, history, choices, threshold, self.parent
        )
        return replace(trained, card=replace(trained.card, architecture=self.architecture))

    def teach_networks(self) -> History:
        model, history = self.model, []
        for view, committee in model.committees.items():
            ancestor = self.parent.scorer.committees[view] if self.parent else None
            if ancestor and ancestor.networks:
                committee.centre, committee.gain = ancestor.centre.clone(), ancestor.gain.clone()
            elif view == "plain":  # What all spectra share would drown the small differences.
                spread, committee.centre = torch.std_mean(self.view(view, self.spectra), 0)
                committee.gain = 1 / (spread + spread.mean() + 1e-6)
            lesson = teaching.LESSONS[view]
            for number, (network, fold) in enumerate(zip(committee.networks, self.fold_numbers, strict=False)):
                rows = self.balanced(torch.nonzero(self.folds != fold)[:, 0])
                steps = lesson.effort * teaching.usual_steps(len(rows), self.classes, self.settings)
                if ancestor and ancestor.networks:
                    inherit(network, ancestor.networks[number % len(ancestor.networks)])
                    steps *= 1 if self.settings.epochs else ADAPTING_EFFORT
                model.to(self.device)
                data = self.spectra[rows].to(self.device), self.targets[rows].to(self.device)
                title = f"{view} view, network {number + 1} of {len(committee.networks)}"
                prepare = partial(self.prepare, view)
                records = teaching.teach(network, prepare, data, self.augmenter, lesson, steps, self.settings, title)
                model.cpu()
                if not all(parameter.isfinite().all() for parameter in network.parameters()):
                    raise RamanError("training diverged; try a smaller --lr")
                history += (record | {"view": view, "fold": fold} for record in records)
        model.eval()
        return history

    def balanced(self, rows: Tensor) -> Tensor:
        """Repeat a few new spectra until, class for class, they weigh about twice as much as the exemplars."""
        old, new = rows[self.replayed[rows]], rows[~self.replayed[rows]]
        if not len(old) or not len(new):
            return rows
        old_per_class, new_per_class = (len(part) / len(self.targets[part].unique()) for part in (old, new))
        return torch.cat([old, new.repeat(max(1, round(2 * old_per_class / new_per_class)))])

    def blend(self, rows: Tensor, shifted: Tensor) -> tuple[list[Blend], dict[str, Any]]:
        """Finish the model. Returns the same model as each fold would have it, and a record of what was chosen."""
        model, targets = self.model, self.targets[rows]
        fold_models = [self.without_others(number) for number in range(len(self.fold_numbers))]
        members: dict[tuple[str, int], Tensor] = {}
        choices: dict[str, Any] = {}
        for view, committee in model.committees.items():
            everything = self.view(view, self.spectra)
            probes = torch.stack([everything[rows], self.view(view, shifted)])
            kept = [*(self.folds != fold for fold in self.fold_numbers), slice(None)]
            moments = [
                discriminant.moments(everything[k], self.targets[k], self.replayed[k], self.classes) for k in kept
            ]
            logits = torch.zeros(1 + len(discriminant.RIDGES), 2, len(rows), self.classes)
            for fold, fold_model, fitted in zip(self.fold_numbers, fold_models, moments, strict=False):
                mine, part = self.folds[rows] == fold, fold_model.committees[view]
                if part.networks:
                    votes = torch.cat([part.votes(x)[0, :, 1:] for x in probes[:, mine].flatten(0, 1).split(CHUNK)])
                    logits[0][:, mine] = votes.view(2, -1, self.classes)
                for slot, ridge in zip(logits[1:], discriminant.RIDGES, strict=True):
                    slot[:, mine] = linear(probes[:, mine], **fitted.discriminant(ridge))
            best = blending.choose(logits[1:], targets)
            for each, fitted in zip([*fold_models, model], moments, strict=True):
                each.committees[view].discriminant.load_state_dict(fitted.discriminant(discriminant.RIDGES[best]))
                if view == "levelled":
                    each.templates = normalize(fitted.means).T.contiguous()
            if committee.networks:
                members[view, 0] = logits[0]
            if self.architecture in ("blend", "linear"):  # A network that the user has named answers alone.
                members[view, 1] = logits[1 + best]

        shares, weights = blending.blend_weights(torch.stack(list(members.values())), targets)
        weight_of = dict(zip(members, weights.tolist(), strict=True))
        for each in (*fold_models, model):
            for view, committee in each.committees.items():
                committee.trust = torch.tensor([weight_of.get((view, kind), 0.0) for kind in (0, 1)])
            if not each.committees["plain"].trust[0]:
                each.committees["plain"].networks = nn.ModuleList()
        for (view, kind), share in zip(members, shares.tolist(), strict=True):
            choices[f"{view}_{('networks', 'discriminant')[kind]}"] = round(share, 2)
        return fold_models, choices

    def without_others(self, number: int) -> Blend:
        """The model with only the networks that have not seen one fold."""
        twin = deepcopy(self.model)
        for committee in twin.committees.values():
            committee.networks = committee.networks[number : number + 1]
        return twin

    def out_of_fold(self, fold_models: list[Blend], rows: Tensor, spectra: Tensor) -> tuple[Tensor, Tensor]:
        logits, novelty = torch.zeros(len(rows), self.classes), torch.zeros(len(rows))
        for fold, model in zip(self.fold_numbers, fold_models, strict=True):
            for chunk in torch.nonzero(self.folds[rows] == fold)[:, 0].split(CHUNK):
                logits[chunk], novelty[chunk] = model(spectra[chunk])
        return logits, novelty

    def threshold(self, measured: Tensor, shifted: Tensor) -> float:
        """Answer most held-out spectra, and most shifted ones where that is cheap; but never a blank."""
        wanted = max(measured.quantile(ANSWERED), STRICTEST)
        simulated = min_max(blanks(self.augmenter, 4 * CHUNK)).cpu()
        least_blank = torch.cat([self.model(chunk)[1] for chunk in simulated.split(CHUNK)]).min()
        return float(min(wanted, 0.95 * least_blank))

    def view(self, name: str, spectra: Tensor) -> Tensor:
        return torch.cat([self.model.views(chunk)[name] for chunk in spectra.split(CHUNK)])

    def prepare(self, view: str, spectra: Tensor) -> Tensor:
        return self.model.committees[view].prepare(self.model.views(spectra)[view])


def _blueprint(data: Labelled, name: str) -> dict[str, Any]:
    copies = {"blend": (FOLDS, FOLDS), "linear": (0, 0)}.get(name, (1, 0))
    return {
        "network": "bandnet" if name == "blend" else name,
        "points": len(data.axis),
        "classes": len(data.classes),
        "copies": dict(zip(VIEWS, copies, strict=True)),
    }
