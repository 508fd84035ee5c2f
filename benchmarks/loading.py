"""Loading a CSV against a bare `polars.read_csv` to an array, and how the cost grows with the rows.

python benchmarks/loading.py

MNIST is read from the folder in METRICSTUDIO_DATA. Without it, random pixels of the same shape stand in.
"""

import multiprocessing
import os
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from metricstudio.data.load import load_dataset

REPEATS = 5


def write(path: Path, values: np.ndarray, labels: np.ndarray) -> Path:
    pl.DataFrame(values).with_columns(label=labels).write_csv(path)
    return path


def random_table(path: Path, rows: int, columns: int) -> Path:
    rng = np.random.default_rng(0)
    return write(path, rng.normal(size=(rows, columns)).round(5), rng.integers(0, 10, rows))


def mnist(folder: Path) -> Path:
    if data := os.environ.get("METRICSTUDIO_DATA"):
        digits = load_dataset(Path(data) / "mnist" / "train-images-idx3-ubyte.gz")
        return write(folder / "mnist.csv", np.asarray(digits.values, np.uint8), digits.labels)
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, (60_000, 784), np.uint8) * (rng.random((60_000, 784)) < 0.2)
    return write(folder / "random-pixels.csv", pixels, rng.integers(0, 10, 60_000))


def bare(path: Path) -> np.ndarray:
    return pl.read_csv(path).to_numpy()


def best_times(path: Path, *readers: Callable[[Path], object]) -> list[float]:
    """The readers take turns, so that a busy moment slows them alike."""
    times = np.empty((REPEATS, len(readers)))
    for repeat, reader in np.ndindex(times.shape):
        start = time.perf_counter()
        readers[reader](path)
        times[repeat, reader] = time.perf_counter() - start
    return times.min(axis=0).tolist()


def peak_bytes(path: Path) -> int:
    """How far one load raises the memory of a fresh process."""
    process = psutil.Process()
    before = peak = process.memory_info().rss
    loader = threading.Thread(target=load_dataset, args=(path,))
    loader.start()
    while loader.is_alive():
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.001)
    return peak - before


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tall = random_table(folder / "1,000,000 x 16.csv", 1_000_000, 16)
        print(f"{'table':24}{'polars':>10}{'ours':>10}{'ratio':>8}")
        for path in (mnist(folder), tall, random_table(folder / "300 x 20,000.csv", 300, 20_000)):
            theirs, ours = best_times(path, bare, load_dataset)
            print(f"{path.stem:24}{theirs:9.3f}s{ours:9.3f}s{ours / theirs:8.2f}", flush=True)

        print(f"\n{'rows x 16':24}{'time':>10}{'memory':>12}")
        for rows in (300_000, 3_000_000):
            path = random_table(folder / "growing.csv", rows, 16)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                peak = pool.apply(peak_bytes, (path,))
            print(f"{rows:<24,}{best_times(path, load_dataset)[0]:9.3f}s{peak / 1e6:9,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
