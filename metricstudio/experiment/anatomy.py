"""What a fitted metric pays attention to.

With the embedding Lx and the features' standard deviations s, all is read from L diag(s). The length of its column
j is how far one standard deviation of feature j moves a sample, so the features' units do not matter.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from metricstudio.core.linalg import symmetric_eigen
from metricstudio.core.parallel import serial_blas
from metricstudio.data.dataset import Dataset
from metricstudio.experiment.linear import linear_map

if TYPE_CHECKING:
    from metricstudio.experiment.fitted import FittedMetric

_SAMPLED_VALUES, _FEWEST_ROWS = 4_000_000, 500
_DIRECTIONS = 8


@dataclass(frozen=True, eq=False)
class Anatomy:
    spectrum: np.ndarray  # eigenvalues as shares of their sum, largest first; empty if there are none
    weights: np.ndarray | None = None  # (features,) each one's share of the squared column lengths
    directions: np.ndarray | None = None  # (count, features) leading eigenvectors; None if features are not mixed
    names: list[str] | None = None
    image_shape: tuple[int, ...] | None = None


def anatomy_of(dataset: Dataset, metric: "FittedMetric", train: np.ndarray) -> Anatomy:
    """Without the data, or for a metric that is not linear in the features: only the learner's own spectrum."""
    learner, encoder = metric.learner, metric.encoder
    scaler = getattr(learner, "feature_map_", None)
    if (
        scaler is None
        or scaler.kernel_ is not None
        or not len(train)
        or (dataset.values is None and dataset.images is None)
    ):
        own = getattr(learner, "spectrum_", None)
        return Anatomy(np.zeros(0) if own is None else _shares(np.sort(own)[::-1]))
    count = min(len(train), max(_FEWEST_ROWS, _SAMPLED_VALUES // len(scaler.factor_)))
    rows = np.sort(np.random.default_rng(0).choice(train, count, replace=False))
    deviations = encoder.transform(dataset, rows).std(axis=0, dtype=np.float64)
    if learner.components_ is None or (linear := linear_map(learner)) is None:
        weights = _shares((scaler.factor_ * deviations) ** 2)
        return Anatomy(np.sort(weights)[::-1], weights, None, encoder.names_, encoder.image_shape_)
    matrix = linear.matrix * deviations
    with serial_blas():
        values, vectors = symmetric_eigen(matrix @ matrix.T)
        directions = vectors[:, :_DIRECTIONS].T @ matrix
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), np.finfo(float).tiny)
    return Anatomy(_shares(values), _shares((matrix**2).sum(axis=0)), directions, encoder.names_, encoder.image_shape_)


def _shares(values: np.ndarray) -> np.ndarray:
    values = np.maximum(values, 0)
    return values / (values.sum() or 1)
