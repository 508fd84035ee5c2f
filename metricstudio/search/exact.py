"""Exact nearest neighbours."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from metricstudio.core.parallel import map_blocks, serial_blas
from metricstudio.search.checks import as_matrix, check_count


@dataclass(eq=False, repr=False)
class ExactIndex(BaseEstimator):
    """Compares each query with the whole gallery."""

    random_state: int = 0

    def fit(self, gallery: Any, y: Any = None, *, training: Any = None) -> Self:
        gallery = as_matrix(gallery, "gallery")
        self.rows_ = np.random.default_rng(self.random_state).permutation(len(gallery))
        self.vectors_ = gallery[self.rows_]
        self.centre_ = gallery.mean(axis=0, dtype=np.float64)
        self.centred_ = (self.vectors_ - self.centre_).astype(np.float32)
        self.norms_ = np.einsum("ij,ij->i", self.centred_, self.centred_)
        return self

    def _scores(self, queries: np.ndarray) -> np.ndarray:
        centred = (queries - self.centre_).astype(np.float32)
        scores = (-2 * centred) @ self.centred_.T
        scores += self.norms_
        scores += np.einsum("ij,ij->i", centred, centred)[:, None]
        return scores

    def kneighbors(self, queries: Any, n_neighbors: int = 5) -> tuple[np.ndarray, np.ndarray]:
        queries = as_matrix(queries, "queries", self.vectors_.shape[1])
        k = check_count(n_neighbors, len(self.rows_))
        distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)

        def search(block: slice) -> None:
            scores = self._scores(queries[block])
            near = scores.argmin(1)[:, None] if k == 1 else np.argpartition(scores, k - 1)[:, :k]
            found = np.linalg.norm(self.vectors_[near] - queries[block, None], axis=2)
            order = np.argsort(found, kind="stable")
            distances[block] = np.take_along_axis(found, order, 1)
            rows[block] = self.rows_[np.take_along_axis(near, order, 1)]

        with serial_blas():
            map_blocks(search, len(queries), 128)
        return distances, rows

    def ranking(self, queries: Any) -> np.ndarray:
        scores = self._scores(as_matrix(queries, "queries", self.vectors_.shape[1]))
        return np.maximum(scores.take(np.argsort(self.rows_), axis=1), 0)

    def pair_distances(self, first: Any, second: Any) -> np.ndarray:
        return np.linalg.norm(np.subtract(first, second, dtype=np.float64), axis=1)

    @property
    def bytes_per_item(self) -> int:
        return self.vectors_[0].nbytes
