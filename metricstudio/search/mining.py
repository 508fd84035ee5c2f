"""Each row's nearest rows of its own class and of other classes."""

import numpy as np

from metricstudio.search.exact import ExactIndex


def class_neighbours(
    X: np.ndarray, labels: np.ndarray, k: int, anchors: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Two (anchors, k) arrays of rows, nearest first: of the own class, and of the others. -1 pads."""
    anchors = np.arange(len(X)) if anchors is None else np.asarray(anchors)
    labels = np.asarray(labels)
    same, other = np.full((2, len(anchors), k), -1)
    for label in np.unique(labels[anchors]):
        mine = np.flatnonzero(labels[anchors] == label)
        inside, outside = np.flatnonzero(labels == label), np.flatnonzero(labels != label)
        queries = X[anchors[mine]]
        if len(outside):
            count = min(k, len(outside))
            other[mine, :count] = outside[ExactIndex().fit(X[outside]).kneighbors(queries, count)[1]]
        count = min(k + 1, len(inside))
        near = inside[ExactIndex().fit(X[inside]).kneighbors(queries, count)[1]]
        self_last = np.argsort(near == anchors[mine, None], kind="stable")
        same[mine, : count - 1] = np.take_along_axis(near, self_last, 1)[:, :-1]
    return same, other
