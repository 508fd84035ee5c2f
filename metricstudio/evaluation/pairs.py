"""Draws similar and dissimilar pairs without listing all of them."""

import numpy as np

from metricstudio.evaluation.split import Pairs

_Ranges = tuple[np.ndarray, np.ndarray]  # each left row's first partner, and how many it has


def sample_pairs(labels: np.ndarray, count: int, rng: np.random.Generator) -> Pairs:
    """Up to `count` distinct pairs of rows of each kind, every pair being equally likely."""
    rows = np.argsort(labels, kind="stable")
    end = np.searchsorted(labels[rows], labels[rows], side="right")
    after = np.arange(1, len(rows) + 1)
    return _draw(rows, rows, (after, end - after), (end, len(rows) - end), count, rng)


def sample_cross_pairs(
    labels: np.ndarray, left: np.ndarray, right: np.ndarray, count: int, rng: np.random.Generator
) -> Pairs:
    """Like `sample_pairs`, with one row from `left` and one from `right`."""
    right = right[np.argsort(labels[right], kind="stable")]
    start = np.searchsorted(labels[right], labels[left])
    end = np.searchsorted(labels[right], labels[left], side="right")
    return _draw(left, right, (start, end - start), (end, len(right) - (end - start)), count, rng)


def _draw(
    left: np.ndarray, right: np.ndarray, same: _Ranges, other: _Ranges, count: int, rng: np.random.Generator
) -> Pairs:
    drawn = []
    for first, partners in (same, other):
        ends, total = np.cumsum(partners), int(partners.sum())
        picks = np.sort(rng.choice(total, count, replace=False)) if total > count else np.arange(total)
        owner = np.searchsorted(ends, picks, side="right")
        partner = first[owner] + picks - (ends - partners)[owner]
        drawn.append(np.column_stack([left[owner], right[partner % max(1, len(right))]]))
    return Pairs(np.concatenate(drawn), np.repeat([True, False], [len(rows) for rows in drawn]))
