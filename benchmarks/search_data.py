"""The galleries and queries of the search benchmark."""

from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import Split, letter, mnist
from metricstudio import KISSME, load_dataset


class Problem(NamedTuple):
    gallery: np.ndarray
    queries: np.ndarray
    labels: np.ndarray | None = None  # the gallery's

    def recall(self, rows: np.ndarray, exact: np.ndarray) -> float:
        """The share of `rows` no farther than the last of the `exact` neighbours, so that ties count as found."""
        owners, columns = np.nonzero((rows[:, :, None] != exact[:, None]).all(axis=2))
        others, queries = rows[owners, columns], self.queries[owners].astype(np.float64)
        found, last = (np.square(self.gallery[some] - queries).sum(axis=1) for some in (others, exact[owners, -1]))
        return 1 - np.count_nonzero((others < 0) | (found > last * (1 + 1e-9))) / rows.size


def embedded(split: Split) -> Problem:
    metric = KISSME().fit(split.train, split.train_labels)
    return Problem(
        *(np.ascontiguousarray(metric.transform(X), np.float32) for X in (split.train, split.test)), split.train_labels
    )


def idx_files(folder: Path) -> Split:
    train, test = (load_dataset(next(folder.glob(f"{part}-images*"))) for part in ("train", "t10k"))
    return Split(train.values.astype(np.float32), train.labels, test.values.astype(np.float32), test.labels)


def million() -> Problem:
    """MNIST's training images, each moved by up to two pixels in about 17 ways, along 64 principal axes."""
    split, rng = mnist(), np.random.default_rng(0)
    axes = np.linalg.eigh(np.cov(split.train[::4].T))[1][:, -64:].astype(np.float32).reshape(28, 28, 64)
    moved = [split.train @ np.roll(axes, move, (0, 1)).reshape(784, 64) for move in product(range(-2, 3), repeat=2)]
    gallery = np.vstack(moved)[rng.choice(25 * len(split.train), 1_000_000, replace=False)]
    return Problem(gallery, split.test @ axes.reshape(784, 64))


def pixels() -> Problem:
    split = mnist()
    return Problem(split.train, split.test)


def problems(fashion: Path | None) -> dict[str, Callable[[], Problem]]:
    """By name. `fashion` is the folder of Fashion-MNIST's four idx files."""
    return {
        "letter": lambda: embedded(letter()),
        "mnist": lambda: embedded(mnist()),
        **({"fashion": lambda: embedded(idx_files(fashion))} if fashion else {}),
        "wide": pixels,
        "million": million,
    }
