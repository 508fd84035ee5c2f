"""Spectral hashing (Weiss, Torralba and Fergus, 2008), and its multidimensional form (Weiss et al., 2012).

Both take the rows as uniform in a box along their principal axes. On an axis from a to b, the Laplacian's m-th
eigenfunction is cos(w (x - a)), with frequency w = m pi / (b - a). The bits are the signs of the slowest ones.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metricstudio.search.hashing import Hash, HashSettings, OwnDistance, is_real, principal_axes

_LAST_EIGENVALUE = 0.1


@dataclass(frozen=True, eq=False)
class SpectralHash(Hash):
    """Bit j is set where cos(x . directions[:, j] - phases[j]) > 0."""

    directions: np.ndarray
    phases: np.ndarray

    def bits(self, X: np.ndarray) -> np.ndarray:
        return np.cos(X @ self.directions - self.phases) > 0

    def fits(self, width: int, bits: int) -> bool:
        return is_real(self.directions, width, bits) and is_real(self.phases, bits)


@dataclass(frozen=True, eq=False)
class MultidimensionalHash(SpectralHash, OwnDistance):
    """Products of bits from different axes count as further bits, without being stored.

    With bits as signs, the affinity of two codes is the product over the axes of 1 + sum(eigenvalue y y'), less 1.
    The distance is minus the logarithm of that product's share of its largest value. A share that is not
    positive counts as the smallest that can be held.
    """

    eigenvalues: np.ndarray
    axes: np.ndarray  # each bit's, in ascending order

    def fits(self, width: int, bits: int) -> bool:
        return (
            super().fits(width, bits)
            and is_real(self.eigenvalues, bits)
            and bool(((self.eigenvalues >= 0) & (self.eigenvalues <= 1)).all())
            and self.axes.shape == (bits,)
            and self.axes.dtype.kind == "i"
        )

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        costs, starts = self._costs
        differing = np.unpackbits(first ^ second, axis=-1, count=len(costs), bitorder="little")
        factors = 1 - np.add.reduceat(differing * costs, starts[:-1], axis=-1)
        return _from_roots((factors.prod(axis=-1, dtype=np.float64).clip(0) ** 0.25).astype(np.float32))

    def table(self, tiles: np.ndarray, words: np.ndarray) -> np.ndarray:
        from metricstudio.search.hash_kernels import affinity_roots

        roots = np.empty((len(words), len(tiles), tiles.shape[2]), np.float32)
        affinity_roots(tiles, words, *self._costs, roots)
        return _from_roots(roots.reshape(len(words), len(tiles) * tiles.shape[2]))

    @cached_property
    def _costs(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of its axis's factor that a differing bit takes away, and where each axis's bits start and end."""
        starts = np.r_[0, np.flatnonzero(np.diff(self.axes)) + 1, len(self.axes)]
        largest = 1 + np.add.reduceat(self.eigenvalues, starts[:-1])
        costs = 2 * self.eigenvalues / largest.repeat(np.diff(starts))
        # On this grid float32 sums are exact, so a distance does not depend on the order of adding.
        return (np.rint(costs * 2**22) / 2**22).astype(np.float32), starts


def _from_roots(roots: np.ndarray) -> np.ndarray:
    """The distances, from fourth roots of the shares: those fit float32."""
    np.log(np.maximum(roots, np.finfo(np.float32).tiny, out=roots), out=roots)
    return np.multiply(np.abs(roots, out=roots), 4, out=roots)


def spectral(X: np.ndarray, settings: HashSettings, rng: np.random.Generator) -> Hash:
    return SpectralHash(*_slowest_modes(X, settings.bits, rng)[:2])


def multidimensional_spectral(X: np.ndarray, settings: HashSettings, rng: np.random.Generator) -> Hash:
    """An eigenvalue of the affinity exp(-|x - x'|^2 / 2 s^2) is exp(-s^2 w^2 / 2). The last bit's sets s."""
    directions, phases, frequencies, axes = _slowest_modes(X, settings.bits, rng)
    return MultidimensionalHash(directions, phases, _LAST_EIGENVALUE ** ((frequencies / frequencies.max()) ** 2), axes)


def _slowest_modes(X: np.ndarray, bits: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The directions, phases, frequencies and axes of the bits, axis by axis."""
    basis, _ = principal_axes(X, bits, rng)
    projected = X @ basis
    lows, lengths = projected.min(axis=0), np.ptp(projected, axis=0).astype(np.float64)
    if not lengths.any():
        lengths[:] = 1
    periods = lengths[:, None] / np.arange(1, bits + 1)
    chosen = np.sort(np.argsort(-periods, axis=None, kind="stable")[:bits])
    axes, frequencies = chosen // bits, math.pi / periods.ravel()[chosen]
    directions = np.ascontiguousarray(basis[:, axes] * frequencies, np.float32)
    return directions, (lows[axes] * frequencies).astype(np.float32), frequencies, axes
