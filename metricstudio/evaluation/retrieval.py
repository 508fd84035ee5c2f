"""Figures from each query's ranking of the whole gallery, a block of queries at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from metricstudio.core.parallel import map_blocks, serial_blas

_IGNORED = 0xFFFFFFFE  # above the key of any finite score
_BLOCK_VALUES = 1 << 23  # enough rows for an efficient matrix product
_CACHED_VALUES = 1 << 17
_WORTH_COMPILING = 100_000
_CMC_RANKS = 50


@dataclass(frozen=True, eq=False)
class Retrieval:
    """One value a query; NaN where the gallery holds no match."""

    average_precision: np.ndarray
    precision_at_r: np.ndarray  # MAP@R's term
    first_match: np.ndarray  # its rank, from 1


def _walk(keys: np.ndarray, out: np.ndarray) -> None:
    """Score sorted rows of keys: the dissimilarity in the upper bits, "is a match" in the lowest.

    Tied items form one step for average precision, as in scikit-learn. For the other two figures a tie's
    matches take their expected places in it.
    """
    for query in range(len(keys)):
        row = keys[query]
        matches = 0
        for place in range(len(row)):
            matches += int(row[place] & 1)
        found, end, average, at_r, first = 0, 0, 0.0, 0.0, np.nan
        while found < matches:
            while not row[end] & 1:
                end += 1
            key, start, tied = row[end], end, 0
            while start > 0 and row[start - 1] + 1 == key:
                start -= 1
            while end < len(row) and row[end] == key:
                end += 1
                tied += 1
            average += tied * (found + tied) / end
            if found == 0 or start < matches:
                spacing = (end - start + 1) / (tied + 1)
                if found == 0:
                    first = start + spacing
                for nth in range(1, tied + 1):
                    if start + nth * spacing <= matches + 1e-9:
                        at_r += (found + nth) / (start + nth * spacing)
            found += tied
        if matches:
            out[query, 0], out[query, 1], out[query, 2] = average / matches, at_r / matches, first


@cache
def compiled_walk() -> Any:
    from metricstudio.core.jit import kernel

    return kernel(_walk)


def score_rankings(
    ranking: Callable[[slice], np.ndarray],
    query_labels: np.ndarray,
    gallery_labels: np.ndarray,
    cameras: tuple[np.ndarray, np.ndarray] | None = None,
) -> Retrieval:
    """`ranking` gives a block of queries' float32 dissimilarities, none negative, and may be overwritten.

    With the queries' and the gallery's `cameras`, matches from the query's own camera are left out.
    """
    size = len(gallery_labels)
    out = np.full((len(query_labels), 3), np.nan)
    walk = compiled_walk() if len(query_labels) * size > _WORTH_COMPILING else _walk
    step = max(1, _CACHED_VALUES // size)

    def score(block: slice) -> None:
        scores = ranking(block).view(np.uint32)  # such floats sort as their bits do, and the sign bit is spare
        for start in range(0, len(scores), step):
            keys = scores[start : start + step]
            queries = slice(block.start + start, block.start + start + len(keys))
            match = query_labels[queries, None] == gallery_labels
            keys <<= 1
            keys |= match
            if cameras is not None:
                keys[match & (cameras[0][queries, None] == cameras[1])] = _IGNORED
            keys.sort(axis=1)
            walk(keys, out[queries])

    with serial_blas():
        map_blocks(score, len(query_labels), min(256, max(16, _BLOCK_VALUES // size)), report=True)
    return Retrieval(*out.T)


def first_match_ranks(matches: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Ranks from the (queries, n) neighbours that were returned, and from the full ranking beyond them."""
    beyond = np.maximum(np.round(expected), matches.shape[1] + 1)
    return np.where(matches.any(axis=1), matches.argmax(axis=1) + 1, beyond)


def cmc_curve(first_match: np.ndarray, gallery_size: int) -> tuple[np.ndarray, np.ndarray]:
    """The share of queries with a match at or before each rank."""
    ranks = np.arange(1, min(_CMC_RANKS, gallery_size) + 1)
    return ranks, np.searchsorted(np.sort(first_match), ranks, side="right") / len(first_match)


def tie_aware_recall(found: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """For each query, the share of its (queries, k) `found` distances within the k-th `exact` one."""
    return (found <= exact[:, -1:] * (1 + 1e-5)).mean(axis=1)
