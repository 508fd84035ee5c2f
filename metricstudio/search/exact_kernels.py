"""Compiled steps of exact search: a 16-bit scan rules items out, and float64 decides among the rest.

A centred vector is kept as x = step (X + e): X holds 16-bit integers, |X + e| = _LENGTH and each |e_i| <= 1/2.
So x.q = step_x step_q (X.Q +- slack), which bounds |x|^2 / 2 - x.q from both sides. That score orders the
items as the distance to q does. An item is dropped only if its lower bound exceeds k other upper bounds.
"""

import math

import numpy as np

from metricstudio.core.jit import kernel
from metricstudio.search.layout import FEW, GROUP, TILE
from metricstudio.search.simd import at_most, insert_neighbour, insert_score, lowest_bit, prefetch, score_tile

_LENGTH = 32767  # each coordinate fits 16 bits, and each dot product 32
ROUNDING = 2.0**-21  # the relative error of a few float32 operations
_UNDERFLOW = 1e-30
_LARGEST_STEP = 1e20  # keeps scores finite; from this far out, float64 sees every item at one distance
_LOOK_AHEAD = 8


@kernel
def quantise(vectors: np.ndarray, centre: np.ndarray, scale: float, whole: np.ndarray, terms: np.ndarray) -> None:
    """Write each float64 vector's integers to its row of `whole`, and its step and half squared norm to `terms`."""
    for row in range(vectors.shape[0]):
        square = 0.0
        for column in range(vectors.shape[1]):
            offset = (vectors[row, column] - centre[column]) * scale
            square += offset * offset
        step = math.sqrt(square) / _LENGTH
        factor = scale / step if step > 0 else 0.0
        for column in range(vectors.shape[1]):
            whole[row, column] = np.int32(np.rint((vectors[row, column] - centre[column]) * factor))
        terms[row, 0] = step if step < _LARGEST_STEP else _LARGEST_STEP
        terms[row, 1] = square * (1 - ROUNDING) / 2  # rounded down


@kernel
def slack_of(width: int) -> int:
    """The most by which an integer dot product can be off."""
    return int(_LENGTH * math.sqrt(width) + width / 4 + ROUNDING * _LENGTH * _LENGTH) + 1


@kernel
def upper_bound(lower: float, slack: int, query_step: float, step: float, half_norm: float) -> np.float32:
    """The most that a score can be, given its lower bound and the item's terms."""
    return np.float32(lower + (2.0 * slack * step * query_step + 4 * ROUNDING * half_norm + _UNDERFLOW))


@kernel
def _lanes_below(slot: int) -> int:
    """A bit for each lane of a tile that comes before `slot`, counted from the tile's start."""
    return (1 << (0 if slot < 0 else TILE if slot > TILE else slot)) - 1


@kernel
def scan(
    items: np.ndarray,
    item_terms: np.ndarray,
    queries: np.ndarray,
    query_terms: np.ndarray,
    visits: np.ndarray,
    members: np.ndarray,
    spans: np.ndarray,
    reach: np.ndarray,
    k: int,
    uppers: np.ndarray,
    limits: np.ndarray,
    scores: np.ndarray,
    masks: np.ndarray,
    owners: np.ndarray,
    slots: np.ndarray,
    lowers: np.ndarray,
) -> tuple[int, int]:
    """List in `owners` and `slots` each (query, slot) of the `visits` that may be among the k nearest.

    The arguments from `visits` to `reach` are a `Plan`, and those from `uppers` to `limits` its `Bounds`. `scores`
    and `masks` are scratch space. `visits` is used up on the way.
    Returns the visits done, which is not all if the list filled up, and the list's length.
    """
    slack, masked = slack_of(queries.shape[1]), len(spans) > 0
    done = count = 0
    while done < len(visits):
        tile, first_group, last_group = visits[done, 0], visits[done, 2], visits[done, 3]
        if tile >= visits[done, 1]:
            done += 1
            continue
        if count + TILE * GROUP * (last_group - first_group) > len(slots):
            break
        visits[done, 0] += 1
        first = tile * TILE
        for group in range(first_group, last_group):
            if masked:
                if first >= reach[group, 1] or first + TILE <= reach[group, 0]:
                    continue
                if first >= reach[group, 2] and first + TILE <= reach[group, 3]:
                    continue
            if not score_tile(items, item_terms, tile, queries, query_terms, members, group, slack, limits, scores, 0):
                continue
            busy = 0
            for member in range(GROUP):
                query = np.uint32(members[group, member])
                mask = at_most(scores, member, limits[query])
                if masked and mask:
                    mask &= _lanes_below(spans[query, 1] - first) ^ _lanes_below(spans[query, 0] - first)
                    mask &= ~(_lanes_below(spans[query, 3] - first) ^ _lanes_below(spans[query, 2] - first))
                masks[member] = mask
                busy |= (mask != 0) << member
            while busy:  # one loop for the whole group, since the end of each is a branch mispredicted
                member = lowest_bit(busy)
                mask = masks[member]
                lane, query = lowest_bit(mask), np.uint32(members[group, member])
                masks[member] = mask = mask & (mask - 1)
                busy ^= (mask == 0) << member
                lower = scores[member, lane]
                owners[count], slots[count], lowers[count] = query, first + lane, lower
                count += 1
                upper = upper_bound(
                    lower, slack, query_terms[query, 0], item_terms[tile, 0, lane], item_terms[tile, 1, lane]
                )
                if k <= FEW:
                    insert_score(uppers, query, upper)
                    limits[query] = uppers[query, k - 1]
                elif upper < limits[query]:
                    parent, child = 0, 1
                    while child < k:
                        child += uppers[query, child + 1] > uppers[query, child]  # column k holds -inf
                        if uppers[query, child] <= upper:
                            break
                        uppers[query, parent] = uppers[query, child]
                        parent, child = child, 2 * child + 1
                    uppers[query, parent] = upper
                    limits[query] = uppers[query, 0]
    kept = 0
    for entry in range(count):
        owner = owners[entry]
        owners[kept], slots[kept] = owner, slots[entry]
        kept += lowers[entry] <= limits[owner]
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
            difference = np.float64(queries[query, column]) - vectors[row, column]
            total += difference * difference
        squares[entry] = total


@kernel
def _precedes(square: float, turn: int, other_square: float, other_turn: int) -> bool:
    return (square < other_square) | ((square == other_square) & (turn < other_turn))


@kernel
def _replace_top(squares: np.ndarray, turns: np.ndarray, query: int, size: int, square: float, turn: int) -> None:
    """Put (square, turn) in place of the largest of the first `size` entries of a query's max-heap."""
    parent, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _precedes(
                squares[query, child], turns[query, child], squares[query, child + 1], turns[query, child + 1]
            )
        if _precedes(squares[query, child], turns[query, child], square, turn):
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
    """Offer each (square, turn) to its owner's best: in ascending order if FEW, and else a max-heap.

    `finish` then sorts the heaps, nearest first.
    """
    k = best_squares.shape[1]
    worst = k - 1 if k <= FEW else 0
    for entry in range(len(owners)):
        query, square, turn = owners[entry], squares[entry], turns[entry]
        if not _precedes(square, turn, best_squares[query, worst], best_turns[query, worst]):
            continue
        if k <= FEW:
            insert_neighbour(best_squares, best_turns, query, square, turn)
        else:
            _replace_top(best_squares, best_turns, query, k, square, turn)
    for query in range(len(best_squares) if finish and k > FEW else 0):
        for last in range(k - 1, 0, -1):
            square, turn = best_squares[query, last], best_turns[query, last]
            best_squares[query, last], best_turns[query, last] = best_squares[query, 0], best_turns[query, 0]
            _replace_top(best_squares, best_turns, query, last, square, turn)
