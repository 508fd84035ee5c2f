"""Pairs in which no class outweighs the rest.

Among all pairs a class counts by the square of its size, so a few much-photographed people would decide a metric
meant for strangers. Here a class counts by its size, up to a cap.
"""

import numpy as np

from metricstudio.core.linalg import summed_scatter
from metricstudio.evaluation.split import Pairs

_HEAVIEST_CLASS = 30  # rows


def row_weights(labels: np.ndarray) -> np.ndarray:
    """They sum to 1."""
    weights = np.minimum(1, _HEAVIEST_CLASS / np.bincount(labels)[labels])
    return weights / weights.sum()


def balanced_pairs(labels: np.ndarray, count: int, rng: np.random.Generator) -> Pairs:
    """`count` draws of each kind: a row by its weight, with any other of its class or a weighted one of another."""
    sizes, weights, order = np.bincount(labels), row_weights(labels), np.argsort(labels, kind="stable")
    own, first = sizes[labels[order]], (np.cumsum(sizes) - sizes)[labels[order]]
    paired = weights[order] * (own > 1)
    left = rng.choice(len(order), count, p=paired / paired.sum())
    right = first[left] + (left - first[left] + rng.integers(1, own[left])) % own[left]
    others = rng.choice(len(labels), (3 * count, 2), p=weights)
    others = others[labels[others[:, 0]] != labels[others[:, 1]]][:count]
    rows = np.concatenate([order[np.column_stack([left, right])], others])
    return Pairs(rows, np.arange(len(rows)) < count)


def distinct(pairs: Pairs) -> Pairs:
    return pairs.select(np.unique(np.sort(pairs.rows), axis=0, return_index=True)[1])


def balanced_covariances(Z: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the differences of similar and of dissimilar `balanced_pairs`, in the limit of many draws."""
    sizes, weights = np.bincount(labels), row_weights(labels)
    shares, own = np.bincount(labels, weights), sizes[labels]
    means = np.column_stack([np.bincount(labels, column) for column in Z.T]) / np.maximum(sizes, 1)[:, None]

    def about(centres: np.ndarray, factors: np.ndarray) -> np.ndarray:
        roots = np.sqrt(factors)[:, None]
        return summed_scatter(lambda block: (Z[block] - centres[labels[block]]) * roots[block], *Z.shape)

    similar = 2 * about(means, weights * own / np.maximum(own - 1, 1)) / weights[own > 1].sum()
    # All weighted pairs, less those within a class.
    total = about(np.broadcast_to(shares @ means, means.shape), weights)
    return similar, 2 * (total - about(means, weights * shares[labels])) / (1 - shares @ shares)
