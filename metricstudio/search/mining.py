"""Each row's nearest rows of its own class and of other classes."""

from typing import Any

import numpy as np

from metricstudio.core.errors import InputError
from metricstudio.search.checks import as_matrix
from metricstudio.search.gallery import Gallery, shuffled_rows


def class_neighbours(
    X: Any, labels: Any, k: int, anchors: Any = None, *, among: Any = None, random_state: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Two (anchors, k) arrays of rows, nearest first: of the anchor's class, and of other classes. -1 pads.

    `anchors` and `among`, the rows that may be neighbours, default to all rows. No row is its own neighbour.
    With the gallery laid out by class, one search looks inside the class's span and one skips it. Together they
    cost one pass over the gallery, however many classes there are.
    """
    X, labels = as_matrix(X, "samples"), np.asarray(labels)
    if labels.shape != (len(X),):
        raise InputError(f"There must be one label for each of the {len(X):,} samples, not shape {labels.shape}.")
    everyone = np.arange(len(X))
    anchors = everyone if anchors is None else everyone[anchors]
    members = everyone if among is None else np.unique(everyone[among])
    same, other = np.full((2, len(anchors), k), -1)
    if not (len(members) and same.size):
        return same, other

    shuffled = members[shuffled_rows(len(members), random_state)]
    layout = np.argsort(labels[shuffled], kind="stable")
    slot_labels = labels[shuffled[layout]]
    gallery = Gallery(X, shuffled, layout, classes=slot_labels)
    slot_of_row = np.full(len(X), -1)
    slot_of_row[gallery.rows] = np.arange(len(members))

    order = np.argsort(labels[anchors], kind="stable")
    anchors = anchors[order]
    start, stop = (np.searchsorted(slot_labels, labels[anchors], side) for side in ("left", "right"))
    own, queries = slot_of_row[anchors], X[anchors]
    inside = np.column_stack([start, stop, own, own + 1])
    outside = np.column_stack([np.zeros_like(start), np.full_like(stop, len(members)), start, stop])
    same[order], other[order] = (gallery.nearest(queries, k, spans)[1] for spans in (inside, outside))
    return same, other
