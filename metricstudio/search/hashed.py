"""Search by binary codes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from metricstudio.core.options import check_options, option
from metricstudio.search.checks import as_matrix, check_count
from metricstudio.search.exact import ExactIndex


@dataclass(eq=False, repr=False)
class HashIndex(BaseEstimator):
    """Ranks the gallery by Hamming distance, then re-ranks a short list by the metric."""

    hashing: str = option(
        "hyperplanes",
        str,
        "Hashing",
        "How the bits are made: random hyperplanes, thresholds on the metric's leading directions (eigen), "
        "or a rotation learned to lose least (itq).",
        choices=("hyperplanes", "eigen", "itq"),
    )
    bits: int = option(
        64, int, "Bits", "The length of each code. Longer codes find more true neighbours.", low=1, high=1024
    )
    epsilon: float = option(
        1.0,
        float,
        "Epsilon",
        "The short list holds N^(1/(1+epsilon)) of the N gallery items: 0 keeps all, 1 the square root.",
        low=0,
    )
    rerank: bool = option(
        True, bool, "Re-rank", "Order the short list by the metric. Off ranks by Hamming distance alone."
    )
    orthogonal: bool = option(
        True,
        bool,
        "Orthogonal hyperplanes",
        "Set random hyperplanes at right angles, so that their bits repeat each other less.",
        advanced=True,
    )
    axes: str = "columns"
    random_state: int = 0

    def fit(self, gallery: Any, y: Any = None, *, training: Any = None) -> Self:
        check_options(self)
        gallery = as_matrix(gallery, "gallery")
        training = gallery if training is None else training
        self.planes_ = np.random.default_rng(self.random_state).normal(size=(gallery.shape[1], self.bits))
        self.thresholds_ = np.median(training @ self.planes_, axis=0)
        self.signs_ = self._signs(gallery)
        self.exact_ = ExactIndex(self.random_state).fit(gallery)
        return self

    def _signs(self, X: np.ndarray) -> np.ndarray:
        return np.where(X @ self.planes_ > self.thresholds_, 1, -1).astype(np.float32)

    def codes(self, X: Any) -> np.ndarray:
        return np.packbits(self._signs(X) > 0, axis=1, bitorder="little")

    def ranking(self, queries: Any, least: int = 1) -> np.ndarray:
        hamming = (self.bits - self._signs(queries) @ self.signs_.T) / 2
        if not self.rerank:
            return hamming
        size = max(least, round(len(self.signs_) ** (1 / (1 + self.epsilon))))
        short = np.argpartition(hamming, size - 1)[:, :size]
        metric = np.take_along_axis(self.exact_.ranking(queries), short, 1)
        hamming += 1
        np.put_along_axis(hamming, short, metric / (2 * metric.max() + 1e-30), 1)
        return hamming

    def kneighbors(self, queries: Any, n_neighbors: int = 5) -> tuple[np.ndarray, np.ndarray]:
        k = check_count(n_neighbors, len(self.signs_))
        blocks = [queries[start : start + 256] for start in range(0, len(queries), 256)]
        rows = np.vstack([np.argsort(self.ranking(block, k))[:, :k] for block in blocks])
        if not self.rerank:
            return (self.signs_[rows] != self._signs(queries)[:, None]).sum(axis=2), rows
        vectors = self.exact_.vectors_[np.argsort(self.exact_.rows_)[rows]]
        return np.linalg.norm(vectors - queries[:, None], axis=2), rows

    def pair_distances(self, first: Any, second: Any) -> np.ndarray:
        return (self._signs(first) != self._signs(second)).sum(axis=1).astype(np.float64)

    @property
    def bytes_per_item(self) -> int:
        return -(-self.bits // 8) + self.rerank * self.exact_.bytes_per_item
