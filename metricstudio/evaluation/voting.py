"""Classification by the nearest neighbours' vote, and its figures."""

import numpy as np

_ANSWERED = np.linspace(0.01, 1, 100)


def vote(neighbour_labels: np.ndarray) -> np.ndarray:
    """The commonest label in each row of (queries, k), nearest first. A tie goes to the nearer neighbour."""
    support = np.zeros(neighbour_labels.shape, np.int32)
    for column in neighbour_labels.T:
        support += neighbour_labels == column[:, None]
    return neighbour_labels[np.arange(len(support)), support.argmax(axis=1)]


def distance_to_vote(distances: np.ndarray, neighbour_labels: np.ndarray, voted: np.ndarray) -> np.ndarray:
    """How far each query's nearest neighbour of the `voted` class is."""
    return distances[np.arange(len(voted)), (neighbour_labels == voted[:, None]).argmax(axis=1)]


def macro_f1(true: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F1 score over the classes that occur or are predicted."""
    _, codes = np.unique(np.concatenate([true, predicted]), return_inverse=True)
    occurrences = np.bincount(codes)
    hits = np.bincount(codes[: len(true)], true == predicted, len(occurrences))
    return float(np.mean(2 * hits / occurrences))


def refusal_curve(doubt: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Precision against the share of queries answered, when those with the most `doubt` are refused."""
    _, level = np.unique(doubt, return_inverse=True)
    answered = np.append(0, np.cumsum(np.bincount(level))) / len(right)
    hits = np.append(0, np.cumsum(np.bincount(level, right))) / len(right)
    return _ANSWERED, np.interp(_ANSWERED, answered, hits) / _ANSWERED


def confusion_cells(true: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The true class, predicted class and count of each cell that is not empty."""
    known = predicted >= 0
    cells, counts = np.unique(true[known].astype(np.int64) << 32 | predicted[known], return_counts=True)
    return cells >> 32, cells & 0xFFFFFFFF, counts
