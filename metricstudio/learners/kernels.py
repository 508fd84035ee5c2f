"""Explicit kernel maps, after which a linear metric is no longer linear in the features."""

from dataclasses import dataclass

import numpy as np

from metricstudio.core.errors import InputError
from metricstudio.core.linalg import inverse_root, row_dots

KERNELS = ("none", "rbf", "chi2")

_CHI2_INTERVAL = 0.5  # between the samples of the kernel's spectrum


@dataclass(eq=False)
class RBFMap:
    """Nystroem's approximation of exp(-|x - y|^2 / s^2)."""

    centre_: np.ndarray
    width_: float  # s
    landmarks_: np.ndarray  # centred, in units of s
    whitening_: np.ndarray  # the inverse root of the landmarks' own kernel matrix

    @classmethod
    def fit(cls, landmarks: np.ndarray, width: float) -> "RBFMap":
        """`width` is s as a multiple of the landmarks' root-mean-square distance from each other."""
        centre = landmarks.mean(0, dtype=np.float64)
        centred = landmarks - centre
        width *= float(np.sqrt(2 * row_dots(centred, centred).mean())) or 1.0
        centred /= width
        return cls(centre, width, centred, inverse_root(_gaussian(centred, centred), 1e-8))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        similarities = _gaussian((X - self.centre_) / self.width_, self.landmarks_)
        return (similarities @ self.whitening_).astype(X.dtype, copy=False)


def _gaussian(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    exponent = 2 * A @ B.T - row_dots(A, A)[:, None] - row_dots(B, B)
    return np.exp(np.clip(exponent, -60, 0, out=exponent), out=exponent)


@dataclass(eq=False)
class Chi2Map:
    """Three columns a feature whose inner product approximates the sum of 2xy / (x + y)."""

    unit_: float  # the largest training value, so that the phases do not depend on the data's unit

    @classmethod
    def fit(cls, low: np.ndarray, high: np.ndarray) -> "Chi2Map":
        if (low < 0).any():
            raise InputError(
                "kernel=chi2 needs features that are never negative, such as counts or histograms. "
                "Use scaling=range or scaling=auto with it."
            )
        return cls(float(high.max()) or 1.0)

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = np.maximum(X / self.unit_, 0)  # a new row can lie below the training range
        phase = _CHI2_INTERVAL * np.log(np.where(X > 0, X, 1))
        root = np.sqrt(_CHI2_INTERVAL * X)
        wave = root * float(np.sqrt(2 / np.cosh(np.pi * _CHI2_INTERVAL)))
        return np.hstack([root, wave * np.cos(phase), wave * np.sin(phase)])
