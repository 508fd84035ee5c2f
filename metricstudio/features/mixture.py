"""A Gaussian mixture with diagonal covariances. One pass over sparse posteriors serves EM and Fisher vectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from metricstudio.core import progress
from metricstudio.core.jit import kernel
from metricstudio.core.parallel import map_blocks, serial_blas

TILE = 1024  # points at a time: fewer spend their time on the GIL, and more leave the processor's cache

_REACH = 12.0  # a component whose log posterior is this far below the best one's gets none of the point
_KMEANS_ROUNDS = 6
_EM_ROUNDS = 20
_VARIANCE_FLOOR = 0.01  # of each column's variance
_BLOCK = 16 * TILE


@dataclass(eq=False)
class Mixture:
    weights_: np.ndarray  # (k,)
    means_: np.ndarray  # (k, d)
    variances_: np.ndarray  # (k, d)

    def __post_init__(self) -> None:
        """The kernels do not check their bounds, and a mixture may come from a file."""
        if not (self.means_.shape == self.variances_.shape == (len(self.weights_), self.means_.shape[-1])):
            raise ValueError("the mixture's arrays do not fit together")

    @classmethod
    def fit(cls, points: np.ndarray, components: int, rng: np.random.Generator) -> Self:
        """EM, started by k-means: which is EM with equal weights and one small variance."""
        spread = np.maximum(points[: 8 * _BLOCK].var(axis=0, dtype=np.float64), 1e-8)
        means = points[rng.choice(len(points), components, replace=False)].astype(np.float64)
        mixture = start = cls(np.full(components, 1 / components), means, np.full_like(means, 0.02 * spread.mean()))
        for done in range(_KMEANS_ROUNDS + _EM_ROUNDS):
            progress.report(done / (_KMEANS_ROUNDS + _EM_ROUNDS))
            counts, first, second = mixture._split(mixture._all_moments(points))
            # One imagined point at the old mean keeps an emptied component alive.
            counts, old = counts + 1, mixture.means_
            means = (first + old) / counts
            variances = np.maximum((second + old**2 + spread) / counts - means**2, _VARIANCE_FLOOR * spread)
            if done + 1 < _KMEANS_ROUNDS:
                mixture = cls(start.weights_, means, start.variances_)
            else:
                mixture = cls(counts.ravel() / counts.sum(), means, variances)
        return mixture

    def _all_moments(self, points: np.ndarray) -> np.ndarray:
        with serial_blas():
            parts = map_blocks(lambda block: self.moments(points[block]), len(points), _BLOCK)
        return np.array(parts, np.float64).sum(axis=0)

    @cached_property
    def _coefficients(self) -> np.ndarray:
        """[x, x^2, 1] times this is log(weight * density) for each component, less a constant that makes it < 0."""
        peaks = np.log(self.weights_) - 0.5 * np.log(self.variances_).sum(axis=1)
        constants = peaks - peaks.max() - 1 - 0.5 * (self.means_**2 / self.variances_).sum(axis=1)
        rows = [(self.means_ / self.variances_).T, -0.5 / self.variances_.T, constants]
        return np.ascontiguousarray(np.vstack(rows), np.float32)

    def moments(self, points: np.ndarray, sums: np.ndarray | None = None) -> np.ndarray:
        """For each component, the sum of posterior * [x, x^2, 1] over the points, added to `sums` if given."""
        terms, components = self._coefficients.shape
        if 2 * points.shape[1] + 1 != terms:
            raise ValueError("the points do not fit the mixture")
        if sums is None:
            sums = np.zeros((components, -(-terms // 16) * 16), np.float32)  # padded to whole SIMD vectors
        for start in range(0, len(points), TILE):
            powers = _powers(np.ascontiguousarray(points[start : start + TILE], np.float32), sums.shape[1])
            _accumulate(powers[:, :terms] @ self._coefficients, powers, sums)
        return sums

    def _split(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        width = self.means_.shape[1]
        return sums[:, 2 * width, None], sums[:, :width], sums[:, width : 2 * width]

    def fisher_vector(self, sums: np.ndarray) -> np.ndarray:
        """The improved Fisher vector of some `moments`: mean terms, then variance terms."""
        vector = _gradients(sums, self.weights_, self.means_, self.variances_).ravel()
        vector = np.copysign(np.sqrt(np.abs(vector)), vector)
        return vector / (np.linalg.norm(vector) or 1)


@kernel
def _powers(points: np.ndarray, padded: int) -> np.ndarray:
    count, width = points.shape
    result = np.zeros((count, padded), np.float32)
    for i in range(count):
        point, plain, squared = points[i], result[i], result[i, width:]
        for j in range(width):
            plain[j] = point[j]
        for j in range(width):
            squared[j] = point[j] * point[j]
        squared[width] = 1
    return result


@kernel
def _accumulate(scores: np.ndarray, powers: np.ndarray, sums: np.ndarray) -> None:
    """sums += softmax(scores)' powers, for the few components that matter to each point."""
    count, components = scores.shape
    bits = scores.view(np.uint32)
    flags = np.zeros(-(-components // 8) * 8, np.uint8)
    words, busy = flags.view(np.uint64), np.empty(len(flags), np.uint32)
    near, shares = np.empty(len(flags) + 1, np.uint32), np.empty(components, np.float32)
    least = np.empty(1, np.uint32)
    best = least.view(np.float32)
    for i in range(count):
        # Of negative floats the largest has the smallest bits, and a minimum of integers vectorises.
        row, row_bits, low = scores[i], bits[i], np.uint32(0xFFFFFFFF)
        for k in range(components):
            low = min(low, row_bits[k])
        least[0] = low
        top = best[0]
        floor = top - np.float32(_REACH)
        for k in range(components):
            flags[k] = row[k] >= floor
        # Both lists grow without a branch, which would be mispredicted.
        filled = found = np.uint64(0)
        for word in range(len(words)):
            busy[filled] = word
            filled += np.uint64(words[word] != 0)
        for place in range(filled):
            for bit in range(8):
                member = np.uint64(8 * busy[place] + bit)
                near[found] = member
                found += np.uint64(flags[member])
        total = np.float32(0)
        for place in range(found):
            shares[place] = np.exp(row[near[place]] - top)
            total += shares[place]
        source = powers[i]
        for place in range(found):
            target, share = sums[near[place]], shares[place] / total
            for j in range(len(source)):
                target[j] += share * source[j]


@kernel
def _gradients(sums: np.ndarray, weights: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Sums of posterior * z / sqrt(w) and posterior * (z^2 - 1) / sqrt(2w), where z = (x - mean) / deviation."""
    components, width = means.shape
    result = np.empty((2, components, width), np.float32)
    for k in range(components):
        count, factor = sums[k, 2 * width], 1 / np.sqrt(weights[k])
        for j in range(width):
            mean, variance, first = means[k, j], variances[k, j], sums[k, j]
            square = sums[k, width + j] - 2 * mean * first + mean * mean * count
            result[0, k, j] = factor * (first - mean * count) / np.sqrt(variance)
            result[1, k, j] = factor * np.sqrt(0.5) * (square / variance - count)
    return result
