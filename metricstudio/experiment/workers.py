"""Runs jobs elsewhere: in joblib's worker processes, or on a Dask cluster. The workload is sent once."""

import itertools
import queue
import time
import uuid
from contextlib import suppress
from typing import Any

from metricstudio.core import progress
from metricstudio.core.errors import Cancelled, InputError
from metricstudio.core.parallel import THREADS_VARIABLE, core_count
from metricstudio.experiment.job import Done, Job, Workload

_CONNECT_SECONDS = 10
_SECONDS_BETWEEN_QUESTIONS = 0.5

_received: list[Workload] = []  # in a worker process


def _receive(workload: Workload) -> None:
    _received.append(workload)


def _run_received(job: Job) -> Done:
    return _received[-1].run(job)


class Processes:
    def __init__(self, workload: Workload, count: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        share = str(max(1, core_count() // count))
        limits = dict.fromkeys([THREADS_VARIABLE, "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"], share)
        self._pool = ProcessPoolExecutor(count, initializer=_receive, initargs=(workload.portable(),), env=limits)
        self.place = f"in {count} processes"

    def submit(self, job: Job) -> Any:
        return self._pool.submit(_run_received, job)

    def close(self) -> None:
        # loky forgets the waiting jobs but not their numbers, and then fails on looking one up.
        with suppress(queue.Empty):
            while True:
                self._pool._work_ids.get_nowait()
        self._pool.shutdown(kill_workers=True)


class _RemoteMonitor(progress.Monitor):
    """Asks the scheduler now and then whether the experiment is over: Dask cannot interrupt a running task."""

    def __init__(self, signal: str) -> None:
        from distributed import Event

        super().__init__()
        self._over, self._asked = Event(signal), time.monotonic()

    @property
    def cancelled(self) -> bool:
        if time.monotonic() - self._asked < _SECONDS_BETWEEN_QUESTIONS:
            return False
        self._asked = time.monotonic()
        return bool(self._over.is_set())


def _run_on_cluster(workload: Workload, job: Job, signal: str) -> Done | None:
    try:
        with progress.monitored(_RemoteMonitor(signal)):
            return workload.run(job)
    except Cancelled:
        return None


class Cluster:
    def __init__(self, workload: Workload, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("A cluster needs Dask. In the project's folder, run: pip install '.[cluster]'") from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
        self._priorities = itertools.count(0, -1)
        self._signal, self.place = f"metricstudio-{uuid.uuid4().hex}", "on the cluster"
        try:
            if not self._client.nthreads():
                raise InputError(f"The scheduler at {address} has no workers.")
            # Every worker gets a copy, so the loss of one does not lose the data.
            self._workload = self._client.scatter(workload.portable(), broadcast=True, hash=False)
        except BaseException:
            self._client.close()
            raise

    def submit(self, job: Job) -> Any:
        priority = next(self._priorities)  # in the order given, so that whole runs finish early
        return self._client.submit(_run_on_cluster, self._workload, job, self._signal, pure=False, priority=priority)

    def close(self) -> None:
        from distributed import Event

        try:
            if self._client.status == "running":
                Event(self._signal, client=self._client).set()
        finally:
            self._client.close()
