"""Decides where each job runs, and hands back its outcome when it is done."""

import multiprocessing
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from metricstudio.core import progress
from metricstudio.core.options import AUTO
from metricstudio.core.parallel import core_count
from metricstudio.experiment.job import Done, Job, Workload, explain, stretches
from metricstudio.experiment.spec import Execution
from metricstudio.experiment.workers import Cluster, Processes

# Larger data keeps all cores busy within one job, and would cost a copy in each process.
_SMALL_VALUES = 500_000
_WORTH_STARTING_SECONDS = 6.0
_WORTH_SENDING_SECONDS = 0.5
_MOST_PROCESSES = 8
_POLL_SECONDS = 0.02


@dataclass(eq=False)
class Dispatcher(ExitStack):
    """Leaving its `with` block stops the workers."""

    workload: Workload
    execution: Execution
    deliver: Callable[[Job, Done], None]
    _workers: Processes | Cluster | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        super().__init__()

    def run(self, families: list[list[Job]]) -> None:
        """A family is one learner's jobs, a job for each split."""
        jobs = [job for family in families for job in family]
        if self.execution.scheduler:
            self._workers = self.enter_context(closing(Cluster(self.workload, self.execution.scheduler)))
        elif isinstance(self.execution.jobs, int) and min(self.execution.jobs, len(jobs)) > 1:
            self._start(min(self.execution.jobs, len(jobs)))
        if self._workers:
            self._elsewhere(jobs)
            return
        for stretch, family in zip(stretches([sum(family[0].efforts) for family in families]), families, strict=True):
            with progress.part(*stretch):
                self._here(family)

    def _start(self, count: int) -> None:
        self._workers = self.enter_context(closing(Processes(self.workload, count)))

    def _here(self, family: list[Job]) -> None:
        """In this process, which shows live curves, unless a job's time says that the rest are worth sharing out."""
        for number, job in enumerate(family):
            started = time.perf_counter()
            with progress.part(number / len(family), (number + 1) / len(family)):
                done = self.workload.run(job)
            rest, seconds = family[number + 1 :], time.perf_counter() - started
            self.deliver(job, done)
            if all(isinstance(outcome, str) for outcome in done.outcomes):
                return
            # The first job may have paid for compiling, so its time is not trusted.
            if number > 0 and len(rest) > 1 and self._worth_sharing(seconds * len(rest)):
                if not self._workers:
                    self._start(min(core_count(), len(rest), _MOST_PROCESSES))
                with progress.part((number + 1) / len(family), 1):
                    self._elsewhere(rest)
                return

    def _worth_sharing(self, seconds: float) -> bool:
        values = self.workload.dataset.values
        return (
            self.execution.jobs == AUTO
            and seconds > (_WORTH_SENDING_SECONDS if self._workers else _WORTH_STARTING_SECONDS)
            and values is not None
            and values.size <= _SMALL_VALUES
            and core_count() > 1
            and not multiprocessing.current_process().daemon
        )

    def _elsewhere(self, jobs: list[Job]) -> None:
        assert self._workers
        waiting = {job: self._workers.submit(job) for job in jobs}
        total = sum(sum(job.efforts) for job in jobs)
        while waiting:
            text = f"{len(jobs) - len(waiting)} of {len(jobs)} jobs done {self._workers.place}"
            with progress.part(1 - sum(sum(job.efforts) for job in waiting) / total, 1, text):
                time.sleep(_POLL_SECONDS)
            for job in [job for job, future in waiting.items() if future.done()]:
                try:
                    done = waiting.pop(job).result()
                except Exception as error:  # a worker died, or could not read the job
                    done = Done([explain(error)] * len(job.methods))
                self.deliver(job, done)
