"""95% intervals and paired tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

_JACKKNIFE_GROUPS = 20


@dataclass(frozen=True)
class Spread:
    """A mean with its standard error and degrees of freedom."""

    mean: float
    error: float
    freedom: int

    @property
    def interval(self) -> tuple[float, float]:
        half = float(stdtrit(self.freedom, 0.975)) * self.error
        return self.mean - half, self.mean + half

    @property
    def p_value(self) -> float:
        """Two-sided, against a true mean of zero."""
        if self.error == 0:
            return float(self.mean == 0)
        return float(2 * stdtr(self.freedom, -abs(self.mean) / self.error))


def over_splits(values: Sequence[float], test_to_train: float) -> Spread:
    """Splits share training rows, so their figures are correlated: Nadeau and Bengio's corrected variance."""
    variance = np.var(values, ddof=1) * (1 / len(values) + test_to_train)
    return Spread(float(np.mean(values)), float(np.sqrt(variance)), len(values) - 1)


def paired_change(
    changes: Sequence[np.ndarray], units: Sequence[np.ndarray], items: int, test_to_train: float
) -> Spread:
    """The mean of each split's per-item changes in error, over `items` distinct test items.

    The standard error is the largest of three: McNemar's, one that treats each unit as a single observation, and
    that between the splits. Each alone can be small by luck.
    """
    means = [float(change.mean()) for change in changes]
    mean, pooled = float(np.mean(means)), np.concatenate(changes)
    totals = np.bincount(np.unique(np.concatenate(units), return_inverse=True)[1], pooled - pooled.mean())
    freedom = max(1, len(totals) - 1)
    by_item = Spread(mean, float(np.sqrt(np.mean(pooled**2) / items)), max(1, items - 1))
    by_unit = Spread(mean, float(np.sqrt(totals @ totals * len(totals) / freedom) / len(pooled)), freedom)
    by_split = [over_splits(means, test_to_train)] if len(changes) > 1 else []
    return max([by_item, by_unit, *by_split], key=lambda spread: spread.interval[1])


def jackknife_groups(units: np.ndarray) -> np.ndarray:
    """Each test item's group, from 0. A unit stays whole."""
    return np.unique(units, return_inverse=True)[1] % _JACKKNIFE_GROUPS


def jackknife_errors(figures: Callable[[np.ndarray], dict[str, float]], groups: np.ndarray) -> dict[str, float]:
    """Standard errors from `figures(kept)`, with each group of test items left out in turn."""
    replicates = [figures(groups != group) for group in range(groups.max() + 1)]
    return {
        name: float(np.sqrt((len(replicates) - 1) * np.var([replicate[name] for replicate in replicates])))
        for name in replicates[0]
        if all(name in replicate for replicate in replicates)
    }


def wilson_interval(share: float, items: int) -> tuple[float, float]:
    """For a proportion; it keeps a width when no item, or every item, is wrong."""
    weight = 1.959964**2 / items
    half = np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return float((share + weight / 2 - half) / (1 + weight)), float((share + weight / 2 + half) / (1 + weight))


def average_curves(curves: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The x that every curve covers, with the mean and standard deviation of y there."""
    x = min((curve[0] for curve in curves), key=len)
    heights = np.array([np.interp(x, *curve) for curve in curves])
    return x, heights.mean(axis=0), heights.std(axis=0, ddof=min(1, len(curves) - 1))
