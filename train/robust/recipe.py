"""Cross-validate by group to blend and calibrate, then let the same networks go on to learn from all the spectra."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import linear, normalize

from ramankit.errors import RamanError
from ramankit.export import Checkpoint
from ramankit.models.blend import Blend
from ramankit.models.containers import Modules
from ramankit.models.identifier import min_max
from ramankit.models.views import VIEWS
from ramankit.train.adaptation import inherit, with_exemplars
from ramankit.train.compute import choose_device, reproducible, uses_bfloat16
from ramankit.train.data import Stage, joined
from ramankit.train.loop import History
from ramankit.train.outcome import Trained, conclude, scaled
from ramankit.train.robust import blending, discriminant, teaching
from ramankit.train.robust.augmentation import Augmenter, Limits
from ramankit.train.robust.impostors import blanks
from ramankit.train.settings import Settings
from ramankit.train.splitting import assign_folds

FOLDS = 3
MEMBERS = ("networks", "discriminant")
PREFERRED_BLEND = {
    ("levelled", "networks"): 4.0,
    ("levelled", "discriminant"): 2.0,
    ("plain", "networks"): 1.0,
    ("plain", "discriminant"): 1.0,
}
CHOOSING_ROWS = 3000
CHUNK = 256
ADAPTING_EFFORT = 0.4
ANSWERED = 0.95
USUAL_THRESHOLD = 0.45
STRICTEST_THRESHOLD = 0.2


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
        }
        self.model = Blend(**self.blueprint, copies={"levelled": copies, "plain": 0 if self.alone else copies})
        self.augmenter = Augmenter(torch.tensor(self.data.axis, dtype=torch.float32, device=self.device), Limits())
        self.effort = dict.fromkeys(VIEWS, 0.5)  # Of all the steps, for each of the two phases

    def run(self) -> Trained:
        self.start_committees()
        history = self.teach_networks(hold_out=True)
        held_out = torch.nonzero(self.folds >= 0)[:, 0]
        fold_models, shares = self.blend(held_out[torch.randperm(len(held_out))[:CHOOSING_ROWS]])
        measured = held_out[~self.replayed[held_out]]
        logits, novelty = self.out_of_fold(fold_models, measured)
        history += self.teach_networks(hold_out=False)

        copies = {view: len(committee.networks) for view, committee in self.model.committees.items()}
        choices = shares | {
            "precision": "bfloat16" if uses_bfloat16(self.settings.precision, self.device) else "float32"
        }
        trained = conclude(
            self.model,
            self.blueprint | {"copies": copies},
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
                spread, committee.centre = torch.std_mean(self.view(view), 0)
                committee.gain = 1 / (spread + spread.mean() + 1e-6)

    def teach_networks(self, hold_out: bool) -> History:
        history: History = []
        model = self.model.to(self.device)
        for view, committee in model.committees.items():
            lesson, prepare = teaching.LESSONS[view], partial(self.prepare, view)
            for number, (network, fold) in enumerate(zip(committee.networks, self.fold_numbers, strict=False), 1):
                rows = self.balanced(torch.nonzero((self.folds != fold) | (not hold_out))[:, 0])
                data = self.spectra[rows].to(self.device), self.targets[rows].to(self.device)
                steps = self.effort[view] * lesson.effort * teaching.usual_steps(len(rows), self.classes, self.settings)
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
    def blend(self, rows: Tensor) -> tuple[list[Blend], dict[str, float]]:
        """Weigh the members by how they do on `rows`. Returns each fold's model, and the members' shares."""
        fold_models = [self.without_others(number) for number in range(len(self.fold_numbers))]
        members: dict[tuple[str, str], Tensor] = {}
        for view, committee in self.model.committees.items():
            everything = self.view(view)
            linear_logits = self.fit_discriminants(view, everything, rows, fold_models)
            if not self.alone:
                members[view, "discriminant"] = linear_logits
            if committee.networks:
                logits = members[view, "networks"] = torch.zeros(len(rows), self.classes)
                for fold, model in zip(self.fold_numbers, fold_models, strict=True):
                    for chunk in torch.nonzero(self.folds[rows] == fold)[:, 0].split(CHUNK):
                        logits[chunk] = model.committees[view].votes(everything[rows[chunk]])[0, :, 1:]

        preferred = torch.tensor([PREFERRED_BLEND[member] for member in members])
        shares, weights = blending.blend_weights(torch.stack(list(members.values())), self.targets[rows], preferred)
        weight_of = dict(zip(members, weights.tolist(), strict=True))
        for model in (*fold_models, self.model):
            for view, committee in model.committees.items():
                committee.trust = torch.tensor([weight_of.get((view, kind), 0.0) for kind in MEMBERS])
            if not weight_of.get(("plain", "networks")):  # The levelled ones stay in any case, to judge novelty.
                model.committees["plain"].networks = Modules()
        return fold_models, dict(zip(map("_".join, members), shares.tolist(), strict=True))

    def fit_discriminants(self, view: str, everything: Tensor, rows: Tensor, fold_models: list[Blend]) -> Tensor:
        """Fit each fold's, and the final one, with the ridge that suits `rows`, and the templates.

        Returns their held-out logits.
        """
        kept: list[Tensor | slice] = [*(self.folds != fold for fold in self.fold_numbers), slice(None)]
        moments = [discriminant.moments(everything[k], self.targets[k], self.replayed[k], self.classes) for k in kept]
        candidates = torch.zeros(len(discriminant.RIDGES), len(rows), self.classes)
        for fold, fitted in zip(self.fold_numbers, moments, strict=False):
            mine = self.folds[rows] == fold
            for logits, ridge in zip(candidates, discriminant.RIDGES, strict=True):
                logits[mine] = linear(everything[rows[mine]], **fitted.discriminant(ridge))
        best = blending.choose(candidates, self.targets[rows])
        for model, fitted in zip([*fold_models, self.model], moments, strict=True):
            model.committees[view].discriminant.load_state_dict(fitted.discriminant(discriminant.RIDGES[best]))
            if view == "levelled":
                model.templates = normalize(fitted.means).T.contiguous()
        return candidates[best]

    def without_others(self, number: int) -> Blend:
        """The model with only the networks that have not seen one fold."""
        twin = deepcopy(self.model)
        for committee in twin.committees.values():
            committee.networks = Modules(*list(committee.networks)[number : number + 1])
        return twin

    @torch.no_grad()
    def out_of_fold(self, fold_models: list[Blend], rows: Tensor) -> tuple[Tensor, Tensor]:
        logits, novelty = torch.zeros(len(rows), self.classes), torch.zeros(len(rows))
        for fold, model in zip(self.fold_numbers, fold_models, strict=True):
            for chunk in torch.nonzero(self.folds[rows] == fold)[:, 0].split(CHUNK):
                if len(chunk):
                    logits[chunk], novelty[chunk] = model(self.spectra[rows[chunk]])
        return logits, novelty

    @torch.no_grad()
    def threshold(self, held_out_novelty: Tensor) -> float:
        """Answer nearly all held-out spectra, with room for another instrument; but stay below every blank.

        Only where a class is itself blank, such as a bare substrate, does the strictest threshold take over.
        """
        simulated = min_max(blanks(self.augmenter, 8 * CHUNK)).cpu()
        least_blank = torch.cat([self.model(chunk)[1] for chunk in simulated.split(CHUNK)]).nan_to_num(1).min()
        wanted = max(float(held_out_novelty.quantile(ANSWERED)), USUAL_THRESHOLD)
        return max(min(wanted, 0.9 * float(least_blank)), STRICTEST_THRESHOLD)

    def view(self, name: str) -> Tensor:
        return torch.cat([self.model.views(chunk)[name] for chunk in self.spectra.split(CHUNK)])

    def prepare(self, view: str, spectra: Tensor) -> Tensor:
        return self.model.committees[view].prepare(self.model.views.forward(spectra)[view])
