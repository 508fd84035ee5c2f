"""Loading a CSV against a bare `polars.read_csv` to an array, and how the cost grows with the rows.

python -m benchmarks.loading
"""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import mnist, peak_memory, print_table
from metricstudio.data.load import load_dataset

REPEATS = 5


def write(path: Path, values: np.ndarray, labels: np.ndarray) -> Path:
    pl.DataFrame(values).with_columns(label=labels).write_csv(path)
    return path


def random_table(path: Path, rows: int, columns: int) -> Path:
    rng = np.random.default_rng(0)
    return write(path, rng.normal(size=(rows, columns)).round(5), rng.integers(0, 10, rows))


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
    return peak_memory(lambda: load_dataset(path))[1]


def main() -> None:
    digits = mnist()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tables = {
            "MNIST, 60,000 x 784": write(folder / "mnist.csv", digits.train.astype(np.uint8), digits.train_labels),
            "1,000,000 x 16": random_table(folder / "tall.csv", 1_000_000, 16),
            "300 x 20,000": random_table(folder / "wide.csv", 300, 20_000),
        }
        lines = []
        for title, path in tables.items():
            theirs, ours = best_times(path, bare, load_dataset)
            lines.append([title, f"{theirs:.3f}", f"{ours:.3f}", f"{ours / theirs:.2f}"])
        print_table("Loading a CSV", ["Table", "polars, s", "metricstudio, s", "Ratio"], lines)

        lines = []
        for rows in (500_000, 5_000_000):
            path = random_table(folder / "tall.csv", rows, 16)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                peak = pool.apply(peak_bytes, (path,))
            lines.append([f"{rows:,}", f"{best_times(path, load_dataset)[0]:.3f}", f"{peak / 1e6:,.0f}"])
        print_table("Ten times the rows, 16 columns", ["Rows", "Time, s", "Peak memory, MB"], lines)


if __name__ == "__main__":
    main()
