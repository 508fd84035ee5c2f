"""Hash functions: the ways to turn a vector into bits.

A scheme is a function from centred training rows to a `Hash`, and a line in `schemes.SCHEMES`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.search.frame import Frame

_FEW_COLUMNS = 3
_ITQ_ROUNDS = 30
_ITQ_ROWS = 8192
_FULL_EIGEN_WIDTH = 1024
_NEGLIGIBLE = 1e-6  # a spread this far below the largest is float32 rounding


class Hash(ABC):
    @abstractmethod
    def bits(self, X: np.ndarray) -> np.ndarray:
        """The (rows, bits) booleans of centred float32 rows."""

    @abstractmethod
    def fits(self, width: int, bits: int) -> bool:
        """Whether the arrays are those of a hash from `width` columns to `bits` bits."""

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Between packed codes, which lie along the last axis: the Hamming distance."""
        return np.bitwise_count(first ^ second).sum(axis=-1, dtype=np.int16)


class OwnDistance(Hash):
    """A hash whose codes are compared by a float32 distance of its own, from 0 up."""

    @abstractmethod
    def table(self, tiles: np.ndarray, words: np.ndarray) -> np.ndarray:
        """The `distances` from each row of 16-bit `words` to each slot of a `CodeTable`'s tiles, compiled."""


@dataclass(frozen=True)
class HashSettings:
    bits: int
    orthogonal: bool
    axes: str


@dataclass(frozen=True, eq=False)
class LinearHash(Hash):
    """Bit j is set where x . directions[:, j] > thresholds[j]."""

    directions: np.ndarray
    thresholds: np.ndarray

    def bits(self, X: np.ndarray) -> np.ndarray:
        return X @ self.directions > self.thresholds

    def fits(self, width: int, bits: int) -> bool:
        return is_real(self.directions, width, bits) and is_real(self.thresholds, bits)


@dataclass(frozen=True, eq=False)
class Coder:
    """Fitted hash functions: all that is needed to give new items their codes."""

    frame: Frame
    hash: Hash

    def encode(self, X: np.ndarray) -> np.ndarray:
        """Eight bits a uint8, lowest bit first."""
        return np.packbits(self.hash.bits(self.frame.place(X)), axis=1, bitorder="little")

    def check(self, width: int, bits: int) -> None:
        """Raise InputError unless this turns `width` columns into `bits` bits. It may come from a file."""
        if not (
            isinstance(self.frame, Frame)
            and is_real(self.frame.centre, width)
            and is_real(np.asarray(self.frame.scale))
            and isinstance(self.hash, Hash)
            and self.hash.fits(width, bits)
        ):
            raise InputError(f"These hash functions do not turn {width:,} columns into {bits:,} bits.")


def hyperplanes(X: np.ndarray, settings: HashSettings, rng: np.random.Generator) -> Hash:
    """Random directions: the share of differing bits estimates the angle between two rows."""
    directions = _random_directions(X.shape[1], settings.bits, settings.orthogonal, rng)
    return _cut_at(X, directions, _plane_quantiles(X, settings.bits, rng))


def eigen(X: np.ndarray, settings: HashSettings, rng: np.random.Generator) -> Hash:
    """Thresholds along the leading directions: the wider the spread, the more evenly spaced quantiles."""
    if settings.axes == "principal":
        axes, spreads = principal_axes(X, settings.bits, rng)
    else:
        spreads = X.std(axis=0, dtype=np.float64)
        leading = np.argsort(-spreads, kind="stable")[: settings.bits]
        axes, spreads = (np.arange(X.shape[1])[:, None] == leading).astype(np.float32), spreads[leading]
    # Each bit goes to the direction whose cells are widest: spread / (its bits so far + 1).
    widths = spreads[:, None] / np.arange(1, settings.bits + 1)
    owners = np.sort(np.argsort(-widths, axis=None, kind="stable")[: settings.bits] // settings.bits)
    place = np.arange(settings.bits) - np.searchsorted(owners, owners)
    return _cut_at(X, axes[:, owners], (place + 1) / (np.bincount(owners)[owners] + 1))


def itq(X: np.ndarray, settings: HashSettings, rng: np.random.Generator) -> Hash:
    """Iterative quantisation: turn the principal subspace until the rows lie nearest to corners of the cube.

    Bits beyond the dimension keep their random directions: learned too, they would collapse onto each other.
    """
    axes, _ = principal_axes(X, settings.bits, rng)
    projected = X[:: -(-len(X) // _ITQ_ROWS)] @ axes
    projected -= projected.mean(axis=0)
    directions = _random_directions(axes.shape[1], settings.bits, True, rng)
    rotation = directions[:, : axes.shape[1]]
    for _round in range(_ITQ_ROUNDS):
        progress.checkpoint()
        left, _, right = np.linalg.svd(projected.T @ np.sign(projected @ rotation))
        rotation[:] = left @ right  # orthogonal Procrustes
    return _cut_at(X, axes @ directions, _plane_quantiles(X, settings.bits, rng))


def is_real(array: object, *shape: int) -> bool:
    return (
        isinstance(array, np.ndarray)
        and array.shape == shape
        and array.dtype.kind == "f"
        and bool(np.isfinite(array).all())
    )


def _random_directions(width: int, count: int, orthogonal: bool, rng: np.random.Generator) -> np.ndarray:
    """Gaussian columns. Orthogonal ones come in sets of `width`."""
    directions = rng.standard_normal((width, count))
    if orthogonal:
        for start in range(0, count, width):
            directions[:, start : start + width] = np.linalg.qr(directions[:, start : start + width])[0]
    return directions.astype(np.float32)


def _plane_quantiles(X: np.ndarray, bits: int, rng: np.random.Generator) -> np.ndarray:
    """Medians, unless the rows vary in very few columns.

    Planes through the middle tell directions apart but not lengths. On a line they all give the same bit.
    """
    if np.count_nonzero(X.any(axis=0)) > _FEW_COLUMNS:
        return np.full(bits, 0.5)
    # In the plane, shuffling keeps the cuts of like directions apart.
    return (rng.permutation(bits) + 1) / (bits + 1)


def _cut_at(X: np.ndarray, directions: np.ndarray, quantiles: np.ndarray) -> LinearHash:
    """Cut each direction at a quantile of the training rows.

    The cut is the middle of the nearest gap between distinct values. So no row lies on it, and a direction in
    which most rows agree still tells the others apart.
    """
    directions = np.ascontiguousarray(directions, np.float32)
    thresholds = np.empty(len(quantiles), np.float32)
    for start in range(0, len(quantiles), 64):
        progress.checkpoint()
        for bit, values in enumerate(np.sort(directions[:, start : start + 64].T @ X.T), start):
            target = quantiles[bit] * len(values)
            value = values[int(target)]
            gaps = [
                at for at in (values.searchsorted(value), values.searchsorted(value, "right")) if 0 < at < len(values)
            ]
            above = min(gaps, key=lambda at: abs(at - target), default=0)
            thresholds[bit] = (values[above - 1] + values[above]) / 2
    return LinearHash(directions, thresholds)


def principal_axes(X: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` principal axes as columns, and the spread along each, widest first."""
    X = X - X.mean(axis=0, dtype=np.float64).astype(np.float32)
    basis = None
    if X.shape[1] > _FULL_EIGEN_WIDTH:  # subspace iteration, so that no width x width matrix is formed
        basis = rng.standard_normal((X.shape[1], min(count + 16, *X.shape)), np.float32)
        for _ in range(3):
            progress.checkpoint()
            basis = np.linalg.qr(X.T @ (X @ basis))[0]
        X = X @ basis
    wide = X.astype(np.float64)
    variances, axes = np.linalg.eigh(wide.T @ wide / len(X))
    spreads = np.sqrt(variances[::-1][:count].clip(0))
    kept = max(1, np.count_nonzero(spreads > _NEGLIGIBLE * spreads[0]))
    axes = axes[:, ::-1][:, :kept].astype(np.float32)
    return axes if basis is None else basis @ axes, spreads[:kept]
