"""The one loop: search each grid, repeat its best point, and export and score every winner."""

import logging
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cached_property
from itertools import product

from ramankit.export import Checkpoint, export
from ramankit.infer import Classifier, profile
from ramankit.infer.answers import write_answers
from ramankit.infer.benchmark.results import Footprint, Point, Pooled, Result, Subset, TaskResults
from ramankit.infer.benchmark.scoring import out_of_fold, score
from ramankit.infer.summaries import as_json
from ramankit.text import counted
from ramankit.train.benchmark import baselines
from ramankit.train.benchmark.data import Pools, TaskData, digest
from ramankit.train.benchmark.experiment import Experiment, slug
from ramankit.train.benchmark.folder import ResultsFolder
from ramankit.train.benchmark.progress import Progress
from ramankit.train.benchmark.tasks import Task
from ramankit.train.benchmark.trials import StoredSearch, Trial, reason
from ramankit.train.benchmark.workers import Cluster, InProcess, start

log = logging.getLogger(__name__)


class Benchmark:
    def __init__(self, experiment: Experiment, folder: ResultsFolder) -> None:
        self.experiment, self.folder = experiment, folder
        self.pools: dict[str, Pools] = {}
        self.digests: dict[str, str] = {}
        self.searches: list[StoredSearch] = []
        self.repeats: list[StoredSearch] = []
        self.device = "cpu" if experiment.settings.device == "cpu" else "auto"  # For ONNX Runtime, which may lack CUDA.
        self.failures = 0
        self.cleanup = ExitStack()

    def run(self) -> int:
        """Bring the folder up to date with the experiment, and return the number of failures."""
        experiment = self.experiment
        # All of them first: bad data should not come to light after a day of training.
        tasks = [trained for task in experiment.tasks for trained in self._load(task)]
        progress = Progress({name: pools.size for name, pools in self.pools.items()})
        pairs = [(task, model) for task in tasks for model in experiment.models]
        self.searches = [self._search(task, model, 1, experiment.grid(task, model)) for task, model in pairs]
        with self.cleanup:
            self._settle(self.searches, progress)
            self.repeats = [
                self._search(task, model, run, [search.best.point])
                for run in range(2, experiment.runs + 1)
                for (task, model), search in zip(pairs, self.searches, strict=True)
                if search.best and self.folder.results(task.name, model)
            ]
            self._settle(self.repeats, progress)
        if not progress.done:
            log.info("every trial was already finished")
        best = {search.best.checkpoint for search in self.searches + self.repeats if search.best}
        for task, model in pairs:
            self.folder.prune(task.name, model, best)
            self._measure(task.name, model)
        for task, model in product(experiment.tasks, experiment.models):
            self._pool(task.name, model)
        return self.failures

    @cached_property
    def workers(self) -> InProcess | Cluster:
        """Started with the first trial, since a finished folder needs none."""
        experiment = self.experiment
        return self.cleanup.enter_context(
            start(self.pools, experiment.ray, experiment.threads, experiment.settings.device)
        )

    def _load(self, task: Task) -> list[Task]:
        """List a task in the folder, and return what to train: itself if it has subsets, and each of its folds."""
        seed = self.experiment.settings.seed
        data = TaskData(task, self.experiment.data, self.folder.cache, seed)
        folds = {f"{task.name}, fold {number}": fold for number, fold in enumerate(data.folds(seed), 1)}
        subsets = [self.folder.store_subset(task.name, n, data.subset(n), data.merges(n)) for n in task.scored_subsets]
        spectra, classes = counted(data.pools.size, "spectrum", "spectra"), len(data.pools.stages[0].classes)
        log.info("%s: %s of %d classes for training and validation", task.name, spectra, classes)
        self._open(task, data.pools, subsets, data.files.differences, folds=len(folds))
        self.folder.keep_folds(task.name, list(folds))
        tasks = [task] if subsets else []
        for name, fold in folds.items():
            tasks.append(task.model_copy(update={"name": name}))
            subset = self.folder.store_subset(name, "held_out", fold.test, {}, fold.origins)
            self._open(tasks[-1], fold.pools, [subset], [], fold_of=task.name)
        return tasks

    def _open(
        self, task: Task, pools: Pools, subsets: list[Subset], differences: list[str], folds: int = 0, fold_of: str = ""
    ) -> None:
        settings, pool = self.experiment.settings, pools.stages[0]
        self.pools[task.name], self.digests[task.name] = pools, pools.digest()
        shared = (settings.recipe, settings.epochs, settings.precision, settings.seed, task.descending, folds)
        self.folder.open_task(
            TaskResults(
                name=task.name,
                published=task.published,
                fingerprint=digest(self.digests[task.name], list(map(asdict, subsets)), shared),
                recipe=settings.recipe,
                epochs=settings.epochs,
                points=len(pool.axis),
                classes=list(pool.classes),
                differences=differences,
                subsets=subsets,
                results=[],
                folds=folds,
                fold_of=fold_of,
            )
        )

    def _search(self, task: Task, model: str, run: int, points: list[Point]) -> StoredSearch:
        return self.experiment.search(task, self.digests[task.name], model, run, points)

    def _settle(self, searches: list[StoredSearch], progress: Progress) -> None:
        for search in searches:
            if not search.pending():
                self._publish(search)
        search_of = {trial: search for search in searches for trial in search.points}
        while trials := [trial for search in searches for trial in search.pending()]:
            still_wanted = (trial for trial in trials if trial in search_of[trial].pending())
            for trial, outcome in self.workers.run(still_wanted):
                search = search_of[trial]
                search.enter(trial, outcome)
                progress.report(trial, outcome, self._trials_left(), self.workers.slots)
                self.failures += isinstance(outcome, str)
                if not search.pending():
                    self._publish(search)

    def _trials_left(self) -> list[Trial]:
        left = [trial for search in self.searches + self.repeats for trial in search.pending()]
        for search in () if self.repeats else self.searches:  # Its first trial stands in for the repeats to come.
            first = search.points[0]
            left += [first] * (self.experiment.runs - max(1, len(self.folder.results(first.task, first.model))))
        return left

    def _publish(self, search: StoredSearch) -> None:
        """List a search's winner in place of that run's earlier result."""
        first, winner = search.points[0], search.best
        earlier = self.folder.results(first.task, first.model)
        listed = next((result for result in earlier if result.run == first.run), None)
        fresh = []
        try:
            fresh = [self._result(search, winner, listed)] if winner else []
        except Exception as error:  # A user's network may train and yet not export.
            log.error("%s: could not be exported and scored: %s", winner, reason(error))
            self.failures += 1
        # Later runs repeat the first one's winner, and fall with it.
        unchanged = first.run > 1 or (listed and fresh and listed.file == fresh[0].file)
        others = [result for result in earlier if result is not listed] if unchanged else []
        self.folder.set_results(first.task, first.model, others + fresh, self.experiment.models)

    def _result(self, search: StoredSearch, winner: Trial, listed: Result | None) -> Result:
        file = winner.onnx.relative_to(self.folder.path).as_posix()
        if not winner.onnx.exists():
            export(Checkpoint.load(winner.checkpoint, baselines.NETWORKS.get(winner.model, winner.model)), winner.onnx)
        if listed and listed.file == file:
            scores, cost = listed.scores, listed.cost
        else:
            classifier = Classifier(winner.onnx, self.device, self.experiment.threads)
            scores, cost = score(classifier, self.folder.path, self.folder.tasks[winner.task].subsets), None
        record = search.records[winner]
        return Result(
            model=winner.model,
            run=winner.run,
            file=file,
            point=winner.point,
            precision=record.precision,
            validation_accuracy=record.validation_accuracy,
            seconds=record.seconds,
            search_seconds=sum(each.seconds for each in search.records.values()),
            search=[(trial.point, search.accuracies[trial]) for trial in search.points if trial in search.accuracies],
            history=record.history,
            scores=scores,
            cost=cost,
        )

    def _measure(self, task: str, model: str) -> None:
        """Latency is timed last, when no trial competes for the processor."""
        results = self.folder.results(task, model)
        if results and results[0].cost is None and not self.folder.tasks[task].fold_of:
            found = profile(self.folder.path / results[0].file, self.device, self.experiment.threads, ())
            cost = Footprint(found["parameters"], found["macs"], found["latency_median_ms"], found["device"])
            self.folder.set_results(task, model, [replace(results[0], cost=cost), *results[1:]], self.experiment.models)

    def _pool(self, task: str, model: str) -> None:
        """Score each run's out-of-fold answers together, and write them out."""
        if not (folds := self.folder.folds(task)):
            return
        pooled = []
        for result in self.folder.results(folds[0].name, model):
            if found := out_of_fold(self.folder.path, folds, model, result.run, self.device, self.experiment.threads):
                file = f"{slug(task)}/{slug(model)}/answers-run{result.run}.csv"
                (self.folder.path / file).parent.mkdir(parents=True, exist_ok=True)
                write_answers(self.folder.path / file, *found)
                pooled.append(Pooled(model, result.run, file, as_json(found[0])))
        self.folder.set_pooled(task, model, pooled, self.experiment.models)
