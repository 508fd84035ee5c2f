"""A learned metric as one matrix on the encoded features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

_LARGEST_DIAGONAL = 4096


@dataclass(frozen=True, eq=False)
class LinearMap:
    """The embedding is `X @ matrix.T + offset`, with rows then scaled to length 1 if `normalise`."""

    matrix: np.ndarray
    offset: np.ndarray
    normalise: bool


def linear_map(learner: Any) -> LinearMap | None:
    """None for a kernel map, a user's own transformer, or plain scaling of too many columns to spell out."""
    scaler = getattr(learner, "feature_map_", None)
    if scaler is None or scaler.kernel_ is not None:
        return None
    if learner.components_ is None:
        if len(scaler.factor_) > _LARGEST_DIAGONAL:
            return None
        return LinearMap(np.diag(scaler.factor_), -scaler.origin_ * scaler.factor_, learner.normalise_)
    centre = scaler.origin_ * scaler.factor_ + learner.mean_
    return LinearMap(
        learner.components_ * scaler.factor_, learner.offset_ - learner.components_ @ centre, learner.normalise_
    )
