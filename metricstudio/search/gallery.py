"""A gallery's vectors, and the exact search that the indexes and neighbour mining share.

numba is imported only for jobs too large for `is_small`.
"""

import math
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from metricstudio.core.parallel import core_count, map_blocks
from metricstudio.search.frame import Frame
from metricstudio.search.layout import GROUP, TILE, aligned_zeros

Neighbours = tuple[np.ndarray, np.ndarray]  # (queries, k) squared distances and rows, nearest first

SMALL_GALLERY = 2048
_SMALL_WORK = 2**23
_BLOCK_WORK = 2**34  # multiplications between two cancel points
_BLOCK_CELLS = 2**18  # of a temporary array that should stay in the cache
_BLOCK_QUERIES = 512


def is_small(queries: int, items: int, width: int) -> bool:
    """Whether plain NumPy is done in milliseconds, long before numba would have loaded."""
    return items <= SMALL_GALLERY and queries * items * (width + 16) <= _SMALL_WORK


def block_size(count: int, cells: int, work: int, multiple: int = 1) -> int:
    """How many of `count` queries to take at a time, if each needs `cells` of memory and `work` operations."""
    most = max(1, min(_BLOCK_QUERIES, max(_BLOCK_CELLS // cells, 4 * multiple), _BLOCK_WORK // work))
    blocks = core_count() * max(1, math.ceil(count / most / core_count()))  # as many for each core
    return multiple * max(1, math.ceil(count / blocks / multiple))


def shuffled_rows(count: int, seed: int) -> np.ndarray:
    """The seeded order in which tied rows are taken."""
    return np.random.default_rng(seed).permutation(count)


class Gallery:
    """Vectors laid out in slots, so that a class or a cell is one span of slots.

    `shuffled` lists the rows to search, in the order that settles ties, and a row's place in it is its turn.
    `layout` gives the turn of the row in each slot; by default, slots are turns.
    """

    def __init__(self, vectors: np.ndarray, shuffled: np.ndarray, layout: np.ndarray | None = None) -> None:
        self.vectors, self.shuffled = vectors, shuffled
        self.turns = np.arange(len(shuffled)) if layout is None else layout
        self.rows = shuffled if layout is None else shuffled[layout]
        self._in_spans = layout is not None

    @cached_property
    def frame(self) -> Frame:
        return Frame.around(self.vectors)

    @cached_property
    def tiles(self) -> tuple[np.ndarray, np.ndarray]:
        """The slots as `quantise` writes them."""
        from metricstudio.search.exact_kernels import quantise

        frame, (tiles, terms) = self.frame, self._blank_tiles(len(self.rows), TILE)

        def fill(block: slice) -> None:
            vectors = self.vectors.take(self.rows[block.start * TILE : block.stop * TILE], axis=0)
            quantise(
                vectors.astype(np.float64, copy=False), frame.centre, frame.scale, tiles[block], terms[block]
            )

        map_blocks(fill, len(tiles), max(1, _BLOCK_CELLS // tiles[0].size))
        return tiles, terms

    @cached_property
    def _visit(self) -> np.ndarray:
        """The tiles in an order that is random in effect, so that few items beat the k best so far."""
        count = math.ceil(len(self.rows) / TILE)
        return shuffled_rows(count, 0) if self._in_spans else np.arange(count)

    def prepare(self) -> None:
        """Do now what the first large search would have to."""
        if len(self.rows) > SMALL_GALLERY:
            _ = self.tiles

    def nearest(self, queries: np.ndarray, k: int, spans: np.ndarray | None = None) -> Neighbours:
        """Each query's k nearest rows, padded with infinity and -1.

        With `spans`, query q sees the slots from spans[q, 0] to spans[q, 1], less those from spans[q, 2] to
        spans[q, 3]. Queries with like spans should be next to each other.
        """
        (count, width), items = queries.shape, len(self.rows)
        if spans is None:
            spans = np.tile([0, items, 0, 0], (count, 1))
        best = _nothing_found(count, k)
        if is_small(count, items, width):
            slots, (start, stop, skip, resume) = np.arange(items), spans.T[:, :, None]
            squares = cdist(queries, self.vectors[self.rows], "sqeuclidean")
            squares[(slots < start) | (slots >= stop) | ((slots >= skip) & (slots < resume))] = np.inf
            best[0][:, :items], best[1][:, :items] = _smallest(squares, self.turns, min(k, items))
        else:
            tiles = self.tiles
            map_blocks(
                lambda block: self._scan(tiles, queries[block], spans[block], best[0][block], best[1][block]),
                count,
                block_size(count, width + 16 * k, items * width, GROUP),
            )
        return self._as_rows(*best)

    def squares_to(
        self, queries: np.ndarray, owners: np.ndarray, rows: np.ndarray, small: bool
    ) -> np.ndarray:
        """The float64 squared distance from each `queries[owners[i]]` to the vector in `rows[i]`."""
        queries = queries.astype(np.float64, copy=False)
        if small:
            return np.square(queries[owners] - self.vectors[rows]).sum(axis=1)
        from metricstudio.search.exact_kernels import squared_distances

        squares = np.empty(len(rows))
        squared_distances(queries, owners, self.vectors, rows, squares)
        return squares

    def nearest_among(self, queries: np.ndarray, slots: np.ndarray, k: int, small: bool) -> Neighbours:
        """The k nearest of each query's own row of `slots`."""
        owners = np.arange(len(slots)).repeat(slots.shape[1])
        squares = self.squares_to(queries, owners, self.rows.take(slots.ravel()), small)
        turns = self.turns.take(slots)
        if small:
            return self._as_rows(*_smallest(squares.reshape(slots.shape), turns, k))
        from metricstudio.search.exact_kernels import keep_nearest

        best = _nothing_found(len(slots), k)
        keep_nearest(owners, squares, turns.ravel(), *best, True)
        return self._as_rows(*best)

    def _as_rows(self, squares: np.ndarray, turns: np.ndarray) -> Neighbours:
        return squares, np.where(squares < np.inf, self.shuffled[turns], -1)

    def _blank_tiles(self, count: int, lanes: int) -> tuple[np.ndarray, np.ndarray]:
        tiles, pairs = math.ceil(count / lanes), math.ceil(self.vectors.shape[1] / 2)
        return aligned_zeros((tiles, pairs, lanes, 2), np.int16), aligned_zeros((tiles, 2, lanes), np.float32)

    def _scan(
        self, tiles: tuple[np.ndarray, np.ndarray], queries: np.ndarray, spans: np.ndarray, *best: np.ndarray
    ) -> None:
        """Search for one block of queries, filling in their `best` squares and turns."""
        from metricstudio.search.exact_kernels import keep_nearest, quantise, scan

        count, k = best[0].shape
        queries, groups = queries.astype(np.float64, copy=False), self._blank_tiles(count, GROUP)
        quantise(queries, self.frame.centre, self.frame.scale, *groups)

        starts = np.arange(0, count, GROUP)
        reach = np.where(
            [True, False, False, True], np.minimum.reduceat(spans, starts), np.maximum.reduceat(spans, starts)
        )
        visit = self._visit[
            (self._visit >= reach[:, 0].min() // TILE) & (self._visit * TILE < reach[:, 1].max())
        ]

        uppers = np.full((count, k + 1), np.inf, np.float32)
        limits = np.full(len(starts) * GROUP, np.inf, np.float32)
        uppers[:, k] = limits[count:] = -np.inf
        scores = aligned_zeros((GROUP, TILE), np.float32)
        room = count * (2 * TILE + 16 * k)
        owners, slots, lowers = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
        while len(visit):
            done, found = scan(
                *tiles, visit, *groups, spans, reach, uppers, limits, scores, owners, slots, lowers
            )
            visit = visit[done:]
            squares = self.squares_to(queries, owners[:found], self.rows.take(slots[:found]), small=False)
            keep_nearest(owners[:found], squares, self.turns.take(slots[:found]), *best, not len(visit))


def _nothing_found(count: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full((count, k), np.inf), np.zeros((count, k), np.int64)


def _smallest(squares: np.ndarray, turns: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k smallest squares of each row with their turns, equal squares in turn."""
    owners, columns = np.nonzero(squares <= np.partition(squares, k - 1)[:, k - 1 : k])
    found, turns = squares[owners, columns], np.broadcast_to(turns, squares.shape)[owners, columns]
    firsts = np.searchsorted(owners, np.arange(len(squares)))
    chosen = np.lexsort((turns, found, owners))[firsts[:, None] + np.arange(k)]
    return found[chosen], turns[chosen]
