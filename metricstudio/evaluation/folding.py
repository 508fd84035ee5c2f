"""Deals rows into folds and samples, keeping each unit (a group, or a set of duplicates) whole."""

import numpy as np

_BLOCK_VALUES = 1 << 17


def duplicate_units(X: np.ndarray) -> np.ndarray:
    """For each row, the first row that equals it."""
    X = X.reshape(len(X), -1)
    dtype = np.result_type(X.dtype, np.float32)
    multipliers = np.random.default_rng(0).integers(2**63, size=X.shape[1] * dtype.itemsize // 4, dtype=np.uint64)
    multipliers = multipliers * 2 + 1
    digests = np.empty(len(X), np.uint64)
    step = max(1, _BLOCK_VALUES // max(1, X.shape[1]))
    for start in range(0, len(X), step):
        words = np.add(X[start : start + step], 0, dtype=dtype, order="C").view(np.uint32)  # -0 becomes 0
        words ^= words >> 19  # round numbers have no low bits, which would shorten the 64-bit digest
        digests[start : start + step] = np.einsum("ij,j->i", words, multipliers)
    _, first, unit = np.unique(digests, return_index=True, return_inverse=True)
    return first[unit]


def linked_units(count: int, links: np.ndarray) -> np.ndarray:
    """Number `count` rows so that rows joined by a chain of (m, 2) `links` share a number."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def links_within(units: np.ndarray) -> np.ndarray:
    """Links from each row to the first of its unit. A negative number is no unit."""
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    return np.column_stack([np.arange(len(units)), first[unit]])[units >= 0]


def merge_units(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest units that split neither kind."""
    return linked_units(len(first), np.concatenate([links_within(first), links_within(second)]))


def _shuffled_by_class(
    labels: np.ndarray, rng: np.random.Generator, units: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's unit and each unit's class, both numbered at random, with a class's units consecutive."""
    _, first, unit = np.unique(
        np.arange(len(labels)) if units is None else units, return_index=True, return_inverse=True
    )
    names, unit_class = np.unique(labels[first], return_inverse=True)
    unit_class = rng.permutation(len(names))[unit_class]
    order = rng.permutation(len(first))
    order = order[np.argsort(unit_class[order], kind="stable")]
    return np.argsort(order)[unit], unit_class[order]


def assign_folds(
    labels: np.ndarray, folds: int, rng: np.random.Generator, units: np.ndarray | None = None
) -> np.ndarray:
    """Each row's fold, stratified by label. `units=labels` gives folds with no class in common."""
    return _shuffled_by_class(labels, rng, units)[0] % folds


def draw(labels: np.ndarray, size: int, rng: np.random.Generator, units: np.ndarray | None = None) -> np.ndarray:
    """A mask of `size` rows, or as near below as whole units allow: each class once, then in proportion."""
    unit, unit_class = _shuffled_by_class(labels, rng, units)
    sizes = np.bincount(unit)
    totals = np.bincount(unit_class, sizes)
    before = np.cumsum(sizes) - sizes - (np.cumsum(totals) - totals)[unit_class]
    order = np.argsort(np.where(before > 0, (before + sizes / 2) / totals[unit_class], 0), kind="stable")
    taken = np.zeros(len(sizes), bool)
    while len(order := order[~taken[order] & (sizes[order] <= size)]):
        fitting = order[np.cumsum(sizes[order]) <= size]
        taken[fitting] = True
        size -= sizes[fitting].sum()
    return taken[unit]
