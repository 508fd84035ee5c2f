"""Compiled steps of exact search: a 16-bit scan rules items out, and float64 decides among the rest.

A centred vector is kept as x = step (X + e): X holds 16-bit integers, |X + e| = _LENGTH and each |e_i| <= 1/2.
So x.q = step_x step_q (X.Q +- slack), which bounds |x|^2 / 2 - x.q from both sides. That score orders the
items as the distance to q does. An item is dropped only if its lower bound exceeds k other upper bounds.
"""

import math

import numpy as np

from metricstudio.core.jit import kernel
from metricstudio.search.layout import GROUP, TILE
from metricstudio.search.simd import at_most, lowest_bit, prefetch, score_tile

_LENGTH = 32767  # each coordinate fits 16 bits, and each dot product 32
_ROUNDING = 2.0**-21  # the relative error of a few float32 operations
_UNDERFLOW = 1e-30
_LARGEST_STEP = 1e20  # keeps scores finite; from this far out, float64 sees every item at one distance
_LOOK_AHEAD = 8


@kernel
def quantise(
    vectors: np.ndarray, centre: np.ndarray, scale: float, tiles: np.ndarray, terms: np.ndarray
) -> None:
    """Write float64 `vectors` into `tiles` (tile, pair of columns, lane, 2) and `terms` (tile, 2, lane).

    The terms of a vector are its step and half its squared norm, rounded down.
    """
    lanes = tiles.shape[2]
    for row in range(vectors.shape[0]):
        tile, lane = row // lanes, row % lanes
        square = 0.0
        for column in range(vectors.shape[1]):
            offset = (vectors[row, column] - centre[column]) * scale
            square += offset * offset
        step = math.sqrt(square) / _LENGTH
        factor = scale / step if step > 0 else 0.0
        for column in range(vectors.shape[1]):
            tiles[tile, column >> 1, lane, column & 1] = np.rint(
                (vectors[row, column] - centre[column]) * factor
            )
        terms[tile, 0, lane] = step if step < _LARGEST_STEP else _LARGEST_STEP
        terms[tile, 1, lane] = square * (1 - _ROUNDING) / 2


@kernel
def _lanes_below(slot: int) -> int:
    """A bit for each lane of a tile that comes before `slot`, counted from the tile's start."""
    return (1 << (0 if slot < 0 else TILE if slot > TILE else slot)) - 1


@kernel
def scan(
    items: np.ndarray,
    item_terms: np.ndarray,
    visit: np.ndarray,
    queries: np.ndarray,
    query_terms: np.ndarray,
    spans: np.ndarray,
    reach: np.ndarray,
    uppers: np.ndarray,
    limits: np.ndarray,
    scores: np.ndarray,
    owners: np.ndarray,
    slots: np.ndarray,
    lowers: np.ndarray,
) -> tuple[int, int]:
    """List in `owners` and `slots` each (query, slot) of the tiles `visit` that may be among the k nearest.

    Query q takes the slots from spans[q, 0] to spans[q, 1], less those from spans[q, 2] to spans[q, 3];
    `reach` says the same of whole groups. `uppers[q]` is a max-heap of the k lowest upper bounds so far, with
    its top in `limits[q]`. Returns the tiles done, which is not all if the list filled up, and the list's length.
    """
    width, k = 2 * items.shape[1], uppers.shape[1] - 1
    slack = int(_LENGTH * math.sqrt(width) + width / 4 + _ROUNDING * _LENGTH * _LENGTH) + 1
    done = count = 0
    while done < len(visit) and count + TILE * len(spans) <= len(slots):
        tile = visit[done]
        first = tile * TILE
        done += 1
        for group in range(len(reach)):
            if first >= reach[group, 1] or first + TILE <= reach[group, 0]:
                continue
            if first >= reach[group, 2] and first + TILE <= reach[group, 3]:
                continue
            if not score_tile(items, item_terms, tile, queries, query_terms, group, slack, limits, scores):
                continue
            members = 0
            for member in range(GROUP):
                members |= (at_most(scores, member, limits[group * GROUP + member]) != 0) << member
            while members:
                member = lowest_bit(members)
                members &= members - 1
                query = group * GROUP + member
                wanted = _lanes_below(spans[query, 1] - first) ^ _lanes_below(spans[query, 0] - first)
                wanted &= ~(_lanes_below(spans[query, 3] - first) ^ _lanes_below(spans[query, 2] - first))
                wanted &= at_most(scores, member, limits[query])
                while wanted:
                    lane = lowest_bit(wanted)
                    lower = scores[member, lane]
                    owners[count], slots[count], lowers[count] = query, first + lane, lower
                    count += 1
                    doubt = 2.0 * slack * item_terms[tile, 0, lane] * query_terms[group, 0, member]
                    upper = np.float32(lower + doubt + 4 * _ROUNDING * item_terms[tile, 1, lane] + _UNDERFLOW)
                    if upper < limits[query]:
                        parent, child = 0, 1
                        while child < k:
                            child += uppers[query, child + 1] > uppers[query, child]  # column k holds -inf
                            if uppers[query, child] <= upper:
                                break
                            uppers[query, parent] = uppers[query, child]
                            parent, child = child, 2 * child + 1
                        uppers[query, parent] = upper
                        limits[query] = uppers[query, 0]
                    wanted &= (wanted - 1) & at_most(scores, member, limits[query])
    kept = 0
    for entry in range(count):
        query = owners[entry]
        owners[kept], slots[kept] = query, slots[entry]
        kept += lowers[entry] <= limits[query]
    return done, kept


@kernel
def squared_distances(
    queries: np.ndarray, owners: np.ndarray, vectors: np.ndarray, rows: np.ndarray, squares: np.ndarray
) -> None:
    """squares[i] = |queries[owners[i]] - vectors[rows[i]]|^2, in float64."""
    width = vectors.shape[1]
    line = 64 // vectors.itemsize
    head = width if width < 16 * line else 16 * line  # the processor itself foresees the rest of a long row
    for entry in range(len(rows)):
        if entry + _LOOK_AHEAD < len(rows):
            coming, column = rows[entry + _LOOK_AHEAD], 0
            while column < head:
                prefetch(vectors, coming, column)
                column += line
            prefetch(vectors, coming, head - 1)
        query, row, total = owners[entry], rows[entry], 0.0
        for column in range(width):
            difference = queries[query, column] - vectors[row, column]
            total += difference * difference
        squares[entry] = total


@kernel
def _replace_top(
    squares: np.ndarray, turns: np.ndarray, query: int, size: int, square: float, turn: int
) -> None:
    """Put (square, turn) in place of the largest of the first `size` entries of a query's max-heap."""
    parent, child = 0, 1
    while child < size:
        if child + 1 < size:
            left, right = squares[query, child], squares[query, child + 1]
            child += (right > left) | ((right == left) & (turns[query, child + 1] > turns[query, child]))
        if squares[query, child] < square or (squares[query, child] == square and turns[query, child] < turn):
            break
        squares[query, parent], turns[query, parent] = squares[query, child], turns[query, child]
        parent, child = child, 2 * child + 1
    squares[query, parent], turns[query, parent] = square, turn


@kernel
def keep_nearest(
    owners: np.ndarray,
    squares: np.ndarray,
    turns: np.ndarray,
    best_squares: np.ndarray,
    best_turns: np.ndarray,
    finish: bool,
) -> None:
    """Offer each (square, turn) to its owner's max-heap. `finish` then sorts the heaps, nearest first."""
    k = best_squares.shape[1]
    for entry in range(len(owners)):
        query, square, turn = owners[entry], squares[entry], turns[entry]
        if square < best_squares[query, 0] or (
            square == best_squares[query, 0] and turn < best_turns[query, 0]
        ):
            _replace_top(best_squares, best_turns, query, k, square, turn)
    for query in range(len(best_squares) if finish else 0):
        for last in range(k - 1, 0, -1):
            square, turn = best_squares[query, last], best_turns[query, last]
            best_squares[query, last], best_turns[query, last] = best_squares[query, 0], best_turns[query, 0]
            _replace_top(best_squares, best_turns, query, last, square, turn)
