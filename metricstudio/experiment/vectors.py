"""Vectors looked up by data set row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metricstudio.evaluation.split import Pairs

_PAIR_BLOCK_VALUES = 1 << 20


@dataclass(frozen=True, eq=False)
class Vectors:
    """The vectors of some sorted rows of the data set."""

    rows: np.ndarray
    values: np.ndarray

    def of(self, rows: np.ndarray) -> np.ndarray:
        return self.values if rows is self.rows else self.values[np.searchsorted(self.rows, rows)]


def pair_distances(index: Any, left: Vectors, right: Vectors, pairs: Pairs) -> np.ndarray:
    step = max(1, _PAIR_BLOCK_VALUES // left.values.shape[1])
    blocks = (pairs.rows[start : start + step] for start in range(0, len(pairs), step))
    return np.concatenate([index.pair_distances(left.of(rows[:, 0]), right.of(rows[:, 1])) for rows in blocks])
