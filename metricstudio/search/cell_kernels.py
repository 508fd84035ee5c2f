"""Compiled steps of search by cells: choose each query's cells, then group the queries by cell."""

import numpy as np

from metricstudio.core.jit import kernel
from metricstudio.search.exact_kernels import ROUNDING, slack_of, upper_bound
from metricstudio.search.layout import GROUP, TILE
from metricstudio.search.simd import least_place, score_covering, score_tile


@kernel
def _settle(
    vector: np.ndarray,
    centres: np.ndarray,
    sizes: np.ndarray,
    probes: int,
    leeway: float,
    least: int,
    cells: np.ndarray,
    squares: np.ndarray,
) -> int:
    """Sort `cells` by their float64 distance from `vector`, and count those that the `Reach` takes in."""
    for entry in range(len(cells)):
        cell, square, at = cells[entry], 0.0, entry
        for column in range(len(vector)):
            square += (vector[column] - centres[cell, column]) ** 2
        while at and (square < squares[at - 1] or (square == squares[at - 1] and cell < cells[at - 1])):
            squares[at], cells[at] = squares[at - 1], cells[at - 1]
            at -= 1
        squares[at], cells[at] = square, cell
    taken = held = 0
    while taken < len(cells) and (
        taken < probes or held < least or taken * (squares[taken] - squares[0]) < leeway * squares[0]
    ):
        held += sizes[cells[taken]]
        taken += 1
    return taken


@kernel
def choose_cells(
    tiles: np.ndarray,
    terms: np.ndarray,
    centres: np.ndarray,
    sizes: np.ndarray,
    vectors: np.ndarray,
    queries: np.ndarray,
    query_terms: np.ndarray,
    members: np.ndarray,
    probes: int,
    leeway: float,
    least: int,
    scores: np.ndarray,
    squares: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Write the cells within each query's `Reach` to cells[starts[q] : starts[q + 1]], the nearest first.

    The centres are scored in 16 bits, and again in float64 only where that leaves the choice in doubt. A score
    is (squared distance - |q|^2) / 2, and NaN once its cell is taken. `scores` and `squares` are scratch space.
    """
    slack, count, end = slack_of(queries.shape[1]), len(tiles), 0
    limits = query_terms.reshape(-1)  # any will do: every score is wanted
    for group in range(len(members)):
        for tile in range(count):
            score_tile(tiles, terms, tile, queries, query_terms, members, group, slack, limits, scores, tile)
        for query in range(group * GROUP, min(len(vectors), (group + 1) * GROUP)):
            top, step, half_norm = query % GROUP * count, query_terms[query, 0], query_terms[query, 1]
            taken = held = 0
            first_lower = first_upper = highest = -np.inf
            while taken < len(centres):
                cell = least_place(scores, top, count)
                tile, lane = cell // TILE, cell % TILE
                lower = scores[top + tile, lane]
                if not (
                    (taken < probes)
                    | (held < least)
                    | (lower <= highest)
                    | (taken * (lower - first_upper) < leeway * (first_upper + half_norm * (1 + 2 * ROUNDING)))
                ):
                    break
                highest = max(highest, upper_bound(lower, slack, step, terms[tile, 0, lane], terms[tile, 1, lane]))
                if not taken:
                    first_lower, first_upper = lower, highest
                scores[top + tile, lane], cells[end + taken] = np.nan, cell
                held += sizes[cell]
                taken += 1
            if taken > probes and not (taken - 1) * (highest - first_lower) < leeway * (first_lower + half_norm):
                taken = _settle(
                    vectors[query], centres, sizes, probes, leeway, least, cells[end : end + taken], squares
                )
            end += taken
            starts[query + 1] = end


@kernel
def group_by_cell(
    starts: np.ndarray,
    cells: np.ndarray,
    first_tiles: np.ndarray,
    places: np.ndarray,
    visits: np.ndarray,
    members: np.ndarray,
) -> tuple[int, int]:
    """Fill a `Plan` by a counting sort. Returns the number of visits to nearest cells, which come first, and of all.

    `places` holds two zeros for each cell, and `members` is flat and filled with the query after the last.
    """
    count = len(first_tiles) - 1
    for query in range(len(starts) - 1):
        for entry in range(starts[query], starts[query + 1]):
            places[cells[entry] + count * (entry > starts[query])] += 1
    nearest = made = group = 0
    for key in range(2 * count):
        if places[key]:
            cell, groups = key - count * (key >= count), (places[key] + GROUP - 1) // GROUP
            visits[made, 0], visits[made, 1] = first_tiles[cell], first_tiles[cell + 1]
            visits[made, 2], visits[made, 3] = group, group + groups
            places[key] = group * GROUP
            group += groups
            made += 1
            nearest += key < count
    for query in range(len(starts) - 1):
        for entry in range(starts[query], starts[query + 1]):
            key = cells[entry] + count * (entry > starts[query])
            members[places[key]] = query
            places[key] += 1
    return nearest, made


@kernel
def first_bounds(
    items: np.ndarray,
    item_terms: np.ndarray,
    largest: np.ndarray,
    queries: np.ndarray,
    query_terms: np.ndarray,
    visits: np.ndarray,
    members: np.ndarray,
    k: int,
    uppers: np.ndarray,
    limits: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Tighten the `Bounds` with a first look at the `visits`, so that the scan has few items to note. k <= FEW.

    `largest` holds each tile's largest terms. The rows of `scores` limit the tiles of a visit that are looked at.
    """
    slack, share = slack_of(queries.shape[1]), len(scores) // GROUP
    for visit in range(len(visits)):
        first = visits[visit, 0]
        count = min(share, visits[visit, 1] - first)
        step = half_norm = np.float32(0)
        for tile in range(first, first + count):
            step, half_norm = max(step, largest[tile, 0]), max(half_norm, largest[tile, 1])
        for group in range(visits[visit, 2], visits[visit, 3]):
            for place in range(count):
                score_tile(
                    items, item_terms, first + place, queries, query_terms, members, group, slack, limits, scores, place
                )
            for member in range(GROUP):
                query = members[group, member]
                if query < len(uppers):
                    lower = score_covering(scores, member * share, count, k)
                    limits[query] = upper_bound(lower, slack, query_terms[query, 0], step, half_norm)
                    for column in range(uppers.shape[1]):
                        uppers[query, column] = limits[query]
