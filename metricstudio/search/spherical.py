"""Spherical hashing (Heo, Lee, He, Chang and Yoon, 2012): a bit says whether a row lies inside a sphere."""

from dataclasses import dataclass

import numpy as np

from metricstudio.core import progress
from metricstudio.search.hashing import Hash, HashSettings, OwnDistance, is_real

_ROWS = 8192
_ROUNDS = 50
_MEAN_TOLERANCE, _SPREAD_TOLERANCE = 0.10, 0.15  # of the overlaps, as shares of their target
_NO_COMMON_BITS = np.float32(0.1)  # keeps the distance finite


@dataclass(frozen=True, eq=False)
class SphericalHash(OwnDistance):
    """Bit j is set where |x|^2 - 2 x . pivots[:, j] <= thresholds[j], which is radius^2 - |pivot|^2.

    The distance is the spherical Hamming distance: the bits that differ, over those set in both codes.
    """

    pivots: np.ndarray
    thresholds: np.ndarray

    def bits(self, X: np.ndarray) -> np.ndarray:
        return _scores(X, self.pivots) <= self.thresholds

    def fits(self, width: int, bits: int) -> bool:
        return is_real(self.pivots, width, bits) and is_real(self.thresholds, bits)

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        common = np.bitwise_count(first & second).sum(axis=-1, dtype=np.float32)
        return Hash.distances(self, first, second) / (common + _NO_COMMON_BITS)

    def table(self, tiles: np.ndarray, words: np.ndarray) -> np.ndarray:
        from metricstudio.search.hash_kernels import spherical_distances

        table = np.empty((len(words), len(tiles), tiles.shape[2]), np.float32)
        spherical_distances(tiles, words, _NO_COMMON_BITS, table)
        return table.reshape(len(words), len(tiles) * tiles.shape[2])


def _scores(X: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", X, X)[:, None] - 2 * (X @ pivots)


def spherical(X: np.ndarray, settings: HashSettings, rng: np.random.Generator) -> Hash:
    """Each sphere holds half of the rows, and the pivots move until each two share about a quarter.

    Two pivots repel each other if they share more, and attract each other if less. In few dimensions the target
    is out of reach, and the round that came nearest is kept.
    """
    X, bits = X[:: -(-len(X) // _ROWS)], settings.bits
    pivots = np.ascontiguousarray(X[rng.choice(len(X), bits, replace=len(X) < bits)].T)
    pairs, middle, least = np.triu_indices(bits, 1), [(len(X) - 1) // 2, len(X) // 2], np.inf
    for _ in range(_ROUNDS):
        progress.checkpoint()
        scores = _scores(X, pivots)
        hashed = SphericalHash(pivots, np.sort(scores.T)[:, middle].mean(axis=1))
        inside = (scores <= hashed.thresholds).astype(np.float32)
        excess = inside.T @ inside / (len(X) / 4) - 1
        if bits == 1 or (np.abs(excess[pairs]).mean() <= _MEAN_TOLERANCE and excess[pairs].std() <= _SPREAD_TOLERANCE):
            return hashed
        if (error := np.square(excess[pairs]).mean()) < least:
            least, best = error, hashed
        # The force on pivot i is the mean over j of excess[i, j] (p_i - p_j) / 2.
        pivots = pivots + (pivots * excess.sum(axis=0) - pivots @ excess) / (2 * bits)
    return best
