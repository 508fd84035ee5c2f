"""What the benchmarks share: timing, printing and the real data sets under METRICSTUDIO_DATA."""

import gzip
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import psutil
from rich import box
from rich.console import Console
from rich.table import Table

T = TypeVar("T")


class Split(NamedTuple):
    train: np.ndarray
    train_labels: np.ndarray
    test: np.ndarray
    test_labels: np.ndarray


def timed(work: Callable[[], T], repeats: int = 3, warm_up: bool = True) -> tuple[float, T]:
    """The best time of `work` in seconds, and its result. The warm-up call keeps compiling out of it."""
    if warm_up:
        work()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def _watch_memory(pid: int, over: Callable[[], bool]) -> int:
    process, peak = psutil.Process(pid), 0
    with suppress(psutil.NoSuchProcess):
        while not over():
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
    return peak


def peak_memory(work: Callable[[], T]) -> tuple[T, int]:
    """The result of `work`, and how far it raised this process's resident bytes, sampled every 5 ms."""
    before, done = psutil.Process().memory_info().rss, threading.Event()
    with ThreadPoolExecutor(1) as watcher:
        peak = watcher.submit(_watch_memory, os.getpid(), done.is_set)
        try:
            result = work()
        finally:
            done.set()
        return result, max(0, peak.result() - before)


def run_command(*arguments: object) -> tuple[float, int]:
    """The seconds and peak resident bytes of one `metricstudio` command."""
    start, command = time.perf_counter(), [sys.executable, "-m", "metricstudio", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = _watch_memory(process.pid, lambda: process.poll() is not None)
    if process.wait():
        print(f"Failed: {' '.join(command)}", file=sys.stderr)
    return time.perf_counter() - start, peak


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a Markdown table, ready for the docs."""
    table = Table(*header, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*map(str, row))
    Console(width=200, markup=False, highlight=False).print(f"\n{title}", table)


def data_folder() -> Path:
    folder = os.environ.get("METRICSTUDIO_DATA")
    if not folder:
        raise SystemExit("Set METRICSTUDIO_DATA to the folder of real data sets.")
    return Path(folder)


def letter() -> Split:
    """UCI Letter Recognition: 16,000 training and 4,000 test rows of 16 features."""
    cells = np.loadtxt(data_folder() / "uci" / "letter-recognition.data", dtype=str, delimiter=",")
    X, y = cells[:, 1:].astype(np.float32), np.unique(cells[:, 0], return_inverse=True)[1]
    return Split(X[:16_000], y[:16_000], X[16_000:], y[16_000:])


def mnist() -> Split:
    """MNIST: 60,000 training and 10,000 test rows of 784 grey values from 0 to 255."""

    def read(stem: str, header: int) -> np.ndarray:
        path = next((data_folder() / "mnist").glob(f"{stem}*"))
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        return np.frombuffer(content, np.uint8, offset=header)

    def part(name: str) -> tuple[np.ndarray, np.ndarray]:
        images = read(f"{name}-images", 16).reshape(-1, 784)
        return images.astype(np.float32), read(f"{name}-labels", 8).astype(np.int64)

    return Split(*part("train"), *part("t10k"))
