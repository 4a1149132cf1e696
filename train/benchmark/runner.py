"""The one loop: search each grid, repeat its best point, and export and score every winner."""

import logging
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cached_property

from ramankit.export import Checkpoint, export
from ramankit.infer import Classifier, profile
from ramankit.infer.results import Cost, Point, Result, TaskResults
from ramankit.infer.tables import score
from ramankit.text import counted
from ramankit.train.benchmark import baselines
from ramankit.train.benchmark.data import Pools, TaskData, digest
from ramankit.train.benchmark.folder import Folder
from ramankit.train.benchmark.plan import Plan
from ramankit.train.benchmark.progress import Progress
from ramankit.train.benchmark.tasks import Task
from ramankit.train.benchmark.trials import Contest, Trial, reason
from ramankit.train.benchmark.workers import Cluster, InProcess, start

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, plan: Plan, folder: Folder) -> None:
        self.plan, self.folder = plan, folder
        self.pools: dict[str, Pools] = {}
        self.digests: dict[str, str] = {}
        self.searches: list[Contest] = []
        self.repeats: list[Contest] = []
        self.device = "cpu" if plan.settings.device == "cpu" else "auto"  # For ONNX Runtime, which may lack CUDA.
        self.failures = 0
        self.cleanup = ExitStack()

    def run(self) -> int:
        """Bring the folder up to date with the plan, and return the number of failures."""
        plan = self.plan
        for task in plan.tasks:  # All of them first: bad data should not come to light after a day of training.
            self._load(task)
        progress = Progress({name: pools.size for name, pools in self.pools.items()})
        pairs = [(task, model) for task in plan.tasks for model in plan.models]
        self.searches = [self._contest(task, model, 1, plan.grid(task, model)) for task, model in pairs]
        with self.cleanup:
            self._settle(self.searches, progress)
            self.repeats = [
                self._contest(task, model, run, [search.leader.point])
                for run in range(2, plan.runs + 1)
                for (task, model), search in zip(pairs, self.searches, strict=True)
                if search.leader and self.folder.results(task.name, model)
            ]
            self._settle(self.repeats, progress)
        if not progress.done:
            log.info("every trial was already finished")
        leaders = {contest.leader.checkpoint for contest in self.searches + self.repeats if contest.leader}
        for task, model in pairs:
            self.folder.prune(task.name, model, leaders)
            self._measure(task.name, model)
        return self.failures

    @cached_property
    def workers(self) -> InProcess | Cluster:
        """Started with the first trial, since a finished folder needs none."""
        plan = self.plan
        return self.cleanup.enter_context(start(self.pools, plan.ray, plan.threads, plan.settings.device))

    def _load(self, task: Task) -> None:
        settings = self.plan.settings
        data = TaskData(task, self.plan.data, self.folder.cache, settings.seed)
        subsets = [self.folder.store_subset(task.name, n, data.subset(n), data.merges(n)) for n in task.subsets]
        self.pools[task.name], self.digests[task.name] = data.pools, data.pools.digest()
        pool = data.pools.stages[0]
        spectra = counted(data.pools.size, "spectrum", "spectra")
        log.info("%s: %s of %d classes for training and validation", task.name, spectra, len(pool.classes))
        shared = (settings.recipe, settings.epochs, settings.precision, settings.seed, task.descending)
        self.folder.open_task(
            TaskResults(
                name=task.name,
                published=task.published,
                fingerprint=digest(self.digests[task.name], list(map(asdict, subsets)), shared),
                recipe=settings.recipe,
                epochs=settings.epochs,
                points=len(pool.axis),
                classes=list(pool.classes),
                differences=data.files.differences,
                subsets=subsets,
                results=[],
            )
        )

    def _contest(self, task: Task, model: str, run: int, points: list[Point]) -> Contest:
        return self.plan.contest(task, self.digests[task.name], model, run, points)

    def _settle(self, contests: list[Contest], progress: Progress) -> None:
        for contest in contests:
            if not contest.pending():
                self._publish(contest)
        contest_of = {trial.stem: contest for contest in contests for trial in contest.trials}
        while trials := [trial for contest in contests for trial in contest.pending()]:
            still_wanted = (trial for trial in trials if trial in contest_of[trial.stem].pending())
            for trial, outcome in self.workers.run(still_wanted):
                contest = contest_of[trial.stem]
                contest.enter(trial, outcome)
                progress.report(trial, outcome, self._trials_left(), self.workers.slots)
                self.failures += isinstance(outcome, str)
                if not contest.pending():
                    self._publish(contest)

    def _trials_left(self) -> list[Trial]:
        left = [trial for contest in self.searches + self.repeats for trial in contest.pending()]
        for search in () if self.repeats else self.searches:  # Its first trial stands in for the repeats to come.
            first = search.trials[0]
            left += [first] * (self.plan.runs - max(1, len(self.folder.results(first.task, first.model))))
        return left

    def _publish(self, contest: Contest) -> None:
        """List a contest's winner in place of that run's earlier result."""
        first, winner = contest.trials[0], contest.leader
        earlier = self.folder.results(first.task, first.model)
        listed = next((result for result in earlier if result.run == first.run), None)
        fresh = []
        try:
            fresh = [self._result(contest, winner, listed)] if winner else []
        except Exception as error:  # A user's network may train and yet not export.
            log.error("%s: could not be exported and scored: %s", winner, reason(error))
            self.failures += 1
        # Later runs repeat the first one's winner, and fall with it.
        unchanged = first.run > 1 or (listed and fresh and listed.file == fresh[0].file)
        others = [result for result in earlier if result is not listed] if unchanged else []
        self.folder.set_results(first.task, first.model, others + fresh, self.plan.models)

    def _result(self, contest: Contest, winner: Trial, listed: Result | None) -> Result:
        file = winner.onnx.relative_to(self.folder.path).as_posix()
        if not winner.onnx.exists():
            export(Checkpoint.load(winner.checkpoint, baselines.NETWORKS.get(winner.model, winner.model)), winner.onnx)
        if listed and listed.file == file:
            scores, cost = listed.scores, listed.cost
        else:
            classifier = Classifier(winner.onnx, self.device, self.plan.threads)
            scores, cost = score(classifier, self.folder.path, self.folder.tasks[winner.task].subsets), None
        tried = {trial.stem: trial for trial in contest.trials if trial.stem in {*contest.records, *contest.failed}}
        accuracies = {stem: record.validation_accuracy for stem, record in contest.records.items()}
        record = contest.records[winner.stem]
        return Result(
            model=winner.model,
            run=winner.run,
            file=file,
            point=winner.point,
            precision=record.precision,
            validation_accuracy=record.validation_accuracy,
            seconds=record.seconds,
            search_seconds=sum(each.seconds for each in contest.records.values()),
            search=[(trial.point, accuracies.get(stem)) for stem, trial in tried.items()],
            history=record.history,
            scores=scores,
            cost=cost,
        )

    def _measure(self, task: str, model: str) -> None:
        """Latency is timed last, when no trial competes for the processor."""
        results = self.folder.results(task, model)
        if results and results[0].cost is None:
            found = profile(self.folder.path / results[0].file, self.device, self.plan.threads, ())
            cost = Cost(found["parameters"], found["macs"], found["latency_median_ms"], found["device"])
            self.folder.set_results(task, model, [replace(results[0], cost=cost), *results[1:]], self.plan.models)
