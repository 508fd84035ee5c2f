"""Jobs in other processes, and on a real Dask scheduler with two workers on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from distributed import Client
from sklearn.preprocessing import FunctionTransformer

from metricstudio import InputError, compare, load_dataset
from metricstudio.core.progress import Monitor, Progress
from metricstudio.data.samples import SAMPLES
from metricstudio.experiment import dispatch

METHODS = ["euclidean", "kissme", "kissme:bits=16", "qcsml"]


def figures(result):
    assert [run.failure for run in result.runs] == [None] * len(result.runs)
    return [[fold.metrics for fold in run.folds] for run in result.runs]


def test_processes_give_the_same_figures(blobs, monkeypatch):
    dataset, said = blobs(), []
    here = compare(dataset, METHODS, jobs=1)
    monkeypatch.setattr(dispatch, "_WORTH_STARTING_SECONDS", 0)
    monkeypatch.setattr(dispatch, "_WORTH_SENDING_SECONDS", 0)
    monkeypatch.setattr(dispatch, "core_count", lambda: 2)
    assert figures(compare(dataset, METHODS, monitor=Monitor(said.append))) == figures(here)
    assert any(isinstance(event, Progress) and "in 2 processes" in event.text for event in said)


def test_images_go_to_processes_as_features():
    dataset = load_dataset(next(sample.path for sample in SAMPLES.values() if sample.path.is_dir()))
    here, there = (compare(dataset, "cosine", folds=2, jobs=jobs) for jobs in (1, 2))
    assert there.runs[0].metrics == pytest.approx(here.runs[0].metrics, abs=1e-4)
    assert type(there.runs[0].metric.encoder) is type(here.runs[0].metric.encoder)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    note = folder / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--scheduler-file", note]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL, cwd=folder))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder) for _ in range(2)]
        with Client(scheduler_file=str(note), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads(note.read_text())["address"], workers


def test_a_cluster_stops_when_asked_and_gives_the_same_figures_though_a_worker_dies(blobs, cluster, tmp_path):
    address, workers = cluster
    dataset = blobs()

    def endless(X):
        from metricstudio.core.progress import checkpoint

        (tmp_path / "started").touch()
        for _ in range(6_000):
            checkpoint()
            time.sleep(0.01)
        (tmp_path / "not stopped").touch()

    stopping = Monitor(lambda event: (tmp_path / "started").exists() and stopping.cancel())
    stopped = compare(dataset, [FunctionTransformer(endless)], folds=2, scheduler=address, monitor=stopping)
    assert (stopped.stopped, stopped.runs) == (True, ())

    done = []

    def kill_midway(event):
        if isinstance(event, Progress) and "on the cluster" in event.text:
            done.append(int(event.text.split()[0]))
            if done[-1] >= 3:
                workers[0].kill()

    result = compare(dataset, METHODS, scheduler=address, monitor=Monitor(kill_midway))
    assert workers[0].wait(10) != 0
    assert done == sorted(done)
    assert not (tmp_path / "not stopped").exists()
    assert figures(result) == figures(compare(dataset, METHODS, jobs=1))


def test_an_absent_scheduler_is_a_plain_error(blobs, monkeypatch):
    monkeypatch.setattr("metricstudio.experiment.workers._CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # bound but not listening
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            compare(blobs(), "cosine", scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
