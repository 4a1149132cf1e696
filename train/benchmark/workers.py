"""Where trials run: in this process, or on a Ray cluster."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any
from unittest.mock import patch

from ramankit.errors import RamanError
from ramankit.train.benchmark.data import Pools
from ramankit.train.benchmark.trials import Outcome, Trial, execute

log = logging.getLogger(__name__)


class InProcess:
    slots = 1

    def __init__(self, pools: Mapping[str, Pools], threads: int | None) -> None:
        self.pools, self.threads = pools, threads

    def run(self, trials: Iterable[Trial]) -> Iterator[tuple[Trial, Outcome | str]]:
        """Each trial as it ends, with its outcome or the reason that it failed."""
        for trial in trials:
            yield trial, execute(trial, self.pools[trial.task], self.threads)


class Cluster:
    """Data and checkpoints travel through Ray, so the machines need no shared folder."""

    def __init__(self, pools: Mapping[str, Pools], threads: int, device: str) -> None:
        import ray

        self.pools = {task: ray.put(data) for task, data in pools.items()}
        self.threads = threads
        resources = ray.cluster_resources()
        self.gpus = int(device != "cpu" and resources.get("GPU", 0) > 0)
        self.slots = int(resources["GPU"] if self.gpus else resources.get("CPU", 0) // threads)
        if threads > max(node["Resources"].get("CPU", 0) for node in ray.nodes()):  # type: ignore[no-untyped-call]
            raise RamanError(f"--threads {threads}: no machine in the Ray cluster has that many cores")
        log.info("Ray runs up to %d trials at once", self.slots)

    def run(self, trials: Iterable[Trial]) -> Iterator[tuple[Trial, Outcome | str]]:
        import ray

        # Only a GPU asked for here, and not in `options`, makes Ray end the worker afterwards and free its memory.
        on_cpu, on_device = (ray.remote(num_cpus=self.threads, num_gpus=gpus)(execute) for gpus in (0, self.gpus))
        waiting = iter(trials)
        running: dict[Any, Trial] = {}
        while True:
            # A short queue keeps the grid's order, so that points which can no longer win are never started.
            for trial in islice(waiting, 2 * self.slots - len(running)):
                quiet = replace(trial, settings=replace(trial.settings, progress=False))
                placed = on_cpu if trial.is_baseline else on_device
                running[placed.remote(quiet, self.pools[trial.task], self.threads)] = trial
            if not running:
                return
            (done,), _ = ray.wait(list(running))
            try:
                outcome = ray.get(done)
            except ray.exceptions.RayError as error:  # The worker died, of too little memory for instance.
                outcome = str(error)
            yield running.pop(done), outcome


@contextmanager
def start(
    pools: Mapping[str, Pools], address: str | None, threads: int | None, device: str
) -> Iterator[InProcess | Cluster]:
    if address is None:
        yield InProcess(pools, threads)
        return
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        # Despite its name, this keeps Ray on the loopback interface on Linux too. Ray reads it on import.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    import ray
    from ray._private.node import Node

    local: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
    try:
        # Even with the dashboard and usage statistics off, Ray's API server asks three clouds' metadata
        # services where it runs. No option stops that, and trials do not need the server.
        with patch.object(Node, "start_api_server"):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **local)
    except (ConnectionError, ValueError) as error:
        raise RamanError(f"--ray {address}: {error}") from error
    try:
        yield Cluster(pools, threads or 1, device)
    finally:
        ray.shutdown()
