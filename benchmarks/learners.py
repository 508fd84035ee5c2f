"""The learners' speed and their accuracy with default settings.

python -m benchmarks.learners [throughput] [growth] [large] [small] [viper]

The last three need METRICSTUDIO_DATA.
"""

import sys
from functools import partial

import numpy as np

from benchmarks.common import data_folder, letter, mnist, print_table, timed
from metricstudio.core.linalg import unit_rows
from metricstudio.core.parallel import serial_blas
from metricstudio.evaluation.folding import draw
from metricstudio.evaluation.voting import vote
from metricstudio.learners.base import MetricLearner
from metricstudio.learners.baselines import Euclidean
from metricstudio.learners.kissme import KISSME
from metricstudio.learners.optimiser import Descent, shuffled_batches
from metricstudio.learners.qcsml import QCSML, hinge_gradient
from metricstudio.search.exact import ExactIndex
from metricstudio.search.hashed import HashIndex


def error(index: ExactIndex | HashIndex, metric: MetricLearner, split: tuple[np.ndarray, ...], k: int = 1) -> float:
    """The k-NN error in percent."""
    gallery, labels, queries, truth = split
    rows = index.fit(metric.transform(gallery)).kneighbors(metric.transform(queries), k)[1]
    return 100 * float(np.mean(vote(labels[rows]) != truth))


def throughput() -> None:
    """Both sides get one thread, float32 and random pairs, nearly all of which stay inside the margin."""
    rng = np.random.default_rng(0)
    U = unit_rows(rng.standard_normal((20_000, 784), np.float32))
    start = rng.standard_normal((784, 50), np.float32) / 4
    rows, similar = rng.integers(len(U), size=(128_000, 2)), rng.random(128_000) < 0.5

    def batched() -> int:
        batches = shuffled_batches(partial(hinge_gradient, U, rows, similar, 1e-5), len(rows), 128, rng)
        Descent(start, 0.0, 0.001).run_until(len(rows) // 128, batches)
        return len(rows)

    def pair_by_pair() -> int:
        W, b, rate, count = start.T.copy(), 0.0, 0.001, 5000
        for (i, j), y in zip(rows[:count], np.where(similar, 1.0, -1.0).tolist(), strict=False):
            left, right = W @ U[i], W @ U[j]
            if y * (left @ right - b) < 1:
                W += rate * (y * (np.outer(left, U[j]) + np.outer(right, U[i])) - 1e-5 * W)
                b -= rate * y
        return count

    with serial_blas():
        ours, loop = (count / seconds for seconds, count in map(timed, (batched, pair_by_pair)))
    print_table(
        "QCSML training, 784 to 50 dimensions",
        ["Pairs a second", "Per-pair NumPy loop", "Ratio"],
        [[f"{ours:,.0f}", f"{loop:,.0f}", f"{ours / loop:.1f}"]],
    )


def growth() -> None:
    rng = np.random.default_rng(0)
    y = rng.integers(20, size=1_000_000)
    X = rng.standard_normal((len(y), 64), np.float32) * np.linspace(0.5, 3, 64, dtype=np.float32)
    X += 0.4 * rng.standard_normal((20, 64), np.float32)[y]
    rows = []
    for metric in (Euclidean(), KISSME(pairs="neighbours"), QCSML(pairs="neighbours")):
        metric.fit(X[:200], y[:200])
        seconds = [timed(partial(metric.fit, X[:n], y[:n]), 1, warm_up=False)[0] for n in (100_000, len(y))]
        rows.append([metric, *(f"{value:.1f}" for value in seconds)])
    print_table("Seconds for a self-tuned fit on 64 features", ["Method", "100,000 rows", "1,000,000 rows"], rows)


def large() -> None:
    rows = []
    for name, split in (("LETTER", letter()), ("MNIST", mnist())):
        for metric in (Euclidean(), KISSME(), QCSML()):
            metric.fit(split.train[:200], split.train_labels[:200])
            seconds, _ = timed(partial(metric.fit, split.train, split.train_labels), 1, warm_up=False)
            indexes = (ExactIndex(), HashIndex(), HashIndex(hashing="eigen"))
            rows.append([name, metric, f"{seconds:.1f}", *(f"{error(index, metric, split):.2f}" for index in indexes)])
    print_table("1-NN error, %", ["Data", "Method", "Fit, s", "Exact", "64 hyperplanes", "64 eigen bits"], rows)


def small() -> None:
    rows = []
    for name, label, size, kernel in (
        ("iris", -1, 120, "none"),
        ("wine", 0, 150, "none"),
        ("ionosphere", -1, 200, "none"),
        ("ionosphere", -1, 200, "rbf"),
    ):
        cells = np.genfromtxt(data_folder() / "uci" / f"{name}.data", dtype=str, delimiter=",")
        X, y = np.delete(cells, label, 1).astype(float), np.unique(cells[:, label], return_inverse=True)[1]
        metric, results = QCSML(kernel=kernel, n_neighbors=3), []
        for seed in range(50):
            train = draw(y, size, np.random.default_rng(seed))
            seconds, _ = timed(partial(metric.fit, X[train], y[train]), 1, warm_up=seed == 0)
            results.append((seconds, error(ExactIndex(), metric, (X[train], y[train], X[~train], y[~train]), 3)))
        times, errors = np.array(results).T
        rows.append(
            [name, kernel, f"{times.mean():.2f}", f"{errors.mean():.2f}", f"{errors.std(ddof=1) / 50**0.5:.2f}"]
        )
    print_table("QCSML, 3-NN, 50 splits", ["Data", "Kernel", "Fit, s", "Error, %", "Standard error"], rows)


def viper() -> None:
    data = dict(np.load(data_folder() / "viper" / "features.npz"))
    a, b = data["view_a"], data["view_b"]
    found = []
    for train, test, negative in zip(data["train"], data["test"], data["negative"], strict=True):
        pairs = np.column_stack([np.tile(train, 2), len(a) + np.append(train, negative)])
        metric = KISSME().fit_pairs(np.vstack([a, b]), pairs, np.arange(len(pairs)) < len(train))
        found.append(100 - error(ExactIndex(), metric, (b[test], test, a[test], test)))
    print_table("VIPeR, 100 splits", ["Method", "Median rank-1, %"], [["KISSME", f"{np.median(found):.2f}"]])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (throughput, growth, large, small, viper)}
    for name in sys.argv[1:] or parts:
        parts[name]()
