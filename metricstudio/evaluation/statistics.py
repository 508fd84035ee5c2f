"""95% intervals and paired tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

JACKKNIFE_GROUPS = 20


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


def paired_change(changes: Sequence[np.ndarray], items: int, test_to_train: float) -> Spread:
    """The mean of each split's per-item changes in error (-1, 0 or 1), over `items` distinct test items.

    The standard error is never below McNemar's, which is all there is for one split; a few splits can agree by luck.
    """
    means = [float(change.mean()) for change in changes]
    floor = float(np.sqrt(np.mean([np.abs(change).mean() for change in changes]) / items))
    if len(changes) == 1:
        return Spread(means[0], floor, max(1, items - 1))
    spread = over_splits(means, test_to_train)
    return Spread(spread.mean, max(spread.error, floor), spread.freedom)


def jackknife_errors(figures: Callable[[int], dict[str, float]]) -> dict[str, float]:
    """Standard errors from `figures(g)`, which leaves out the g-th of JACKKNIFE_GROUPS groups of test items."""
    replicates = [figures(group) for group in range(JACKKNIFE_GROUPS)]
    return {
        name: float(np.sqrt((JACKKNIFE_GROUPS - 1) * np.var([replicate[name] for replicate in replicates])))
        for name in replicates[0]
        if all(name in replicate for replicate in replicates)
    }


def wilson_interval(share: float, items: int) -> tuple[float, float]:
    """For a proportion; it keeps a width when no item, or every item, is wrong."""
    weight = 1.959964**2 / items
    half = np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return float((share + weight / 2 - half) / (1 + weight)), float(
        (share + weight / 2 + half) / (1 + weight)
    )


def average_curves(
    curves: Sequence[tuple[np.ndarray, np.ndarray]],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The x that every curve covers, with the mean and standard deviation of y there."""
    x = min((curve[0] for curve in curves), key=len)
    heights = np.array([np.interp(x, *curve) for curve in curves])
    return x, heights.mean(axis=0), heights.std(axis=0, ddof=min(1, len(curves) - 1))
