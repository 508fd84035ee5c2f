"""A gallery's vectors, and the exact search that the indexes and neighbour mining share.

numba is imported only for jobs too large for `is_small`.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from metricstudio.core.parallel import core_count, map_blocks
from metricstudio.search.copies import repeated_rows
from metricstudio.search.frame import Frame
from metricstudio.search.layout import FEW, GROUP, TILE, aligned_zeros

Neighbours = tuple[np.ndarray, np.ndarray]  # (queries, k) squared distances and rows, nearest first

SMALL_GALLERY = 2048
WIDE = 256  # from this many columns, it pays to read each row once for all the queries that want it
_SMALL_WORK = 2**23
_BLOCK_WORK = 2**34  # multiplications between two cancel points
_BLOCK_CELLS = 2**18  # of a temporary array that should stay in the cache
_BLOCK_QUERIES = 512


def is_small(queries: int, items: int, width: int) -> bool:
    """Whether plain NumPy is done in milliseconds, long before numba would have loaded."""
    return items <= SMALL_GALLERY and queries * items * (width + 16) <= _SMALL_WORK


def block_size(count: int, cells: int, work: int, multiple: int = 1, roomy: int = 1) -> int:
    """How many of `count` queries to take at a time, if each needs `cells` of memory and `work` operations.

    A `roomy` block may be that many times larger.
    """
    if count <= multiple:
        return multiple
    most = max(1, min(roomy * min(_BLOCK_QUERIES, max(_BLOCK_CELLS // cells, 4 * multiple)), _BLOCK_WORK // work))
    blocks = core_count() * max(1, math.ceil(count / most / core_count()))  # as many for each core
    return multiple * max(1, math.ceil(count / blocks / multiple))


def shuffled_rows(count: int, seed: int) -> np.ndarray:
    """The seeded order in which tied rows are taken."""
    return np.random.default_rng(seed).permutation(count)


class Rounded(NamedTuple):
    """Vectors in 16 bits, with each one's step and half squared norm."""

    whole: np.ndarray
    terms: np.ndarray


class Plan(NamedTuple):
    """Which queries meet which tiles.

    A row of `visits` holds a range of tiles and a range of groups, and a row of `members` a group's queries. The
    query after the last fills the gaps. With `spans`, as in `Gallery.nearest`, `reach` says the same of groups.
    """

    visits: np.ndarray
    members: np.ndarray
    spans: np.ndarray = np.empty((0, 4), np.int64)
    reach: np.ndarray = np.empty((0, 4), np.int64)


class Bounds(NamedTuple):
    """Each query's k lowest upper bounds so far, ascending if FEW and else a max-heap, and the highest of them."""

    uppers: np.ndarray
    limits: np.ndarray

    @classmethod
    def open(cls, count: int, k: int) -> "Bounds":
        uppers = np.full((count, FEW if k <= FEW else k + 1), np.inf, np.float32)
        limits = np.full(count + 1, np.inf, np.float32)
        limits[count] = np.nan  # no score is within it
        if k > FEW:
            uppers[:, k] = -np.inf
        return cls(uppers, limits)


def in_groups(count: int) -> np.ndarray:
    """The `members` of a plan that takes all queries in order."""
    return np.minimum(np.arange(-(-count // GROUP) * GROUP, dtype=np.int32), count).reshape(-1, GROUP)


class Gallery:
    """Vectors laid out in slots, so that a class or a cell is one span of slots.

    `shuffled` lists the rows to search, in the order that settles ties, and a row's place in it is its turn.
    `layout` gives the turn of the row in each slot; by default, slots are turns. -1 leaves a slot empty.
    For searches by span, `classes` gives each slot's class: a span takes whole classes, less at most one slot.
    """

    def __init__(
        self,
        vectors: np.ndarray,
        shuffled: np.ndarray,
        layout: np.ndarray | None = None,
        *,
        frame: Frame | None = None,
        classes: np.ndarray | None = None,
    ) -> None:
        self._classes, self._thinned = classes, (0, np.empty(0))
        self.vectors, self.shuffled = vectors, shuffled
        self.turns = np.arange(len(shuffled)) if layout is None else layout
        self.rows = shuffled if layout is None else shuffled[layout]
        if frame is not None:
            self.frame = frame

    @cached_property
    def frame(self) -> Frame:
        return Frame.around(self.vectors)

    @cached_property
    def tiles(self) -> Rounded:
        """The slots as (tile, pair of columns, lane) with terms (tile, 2, lane). An empty slot scores NaN."""
        count, pairs = math.ceil(len(self.rows) / TILE), math.ceil(self.vectors.shape[1] / 2)
        whole, terms = (aligned_zeros((count, pairs, TILE), np.int32), aligned_zeros((count, 2, TILE), np.float32))
        turns, _ = np.full(count * TILE, -1), self.frame
        turns[: len(self.turns)] = self.turns

        def fill(block: slice) -> None:
            held = turns[block.start * TILE : block.stop * TILE]
            rounded = self.rounded(self.vectors.take(self.shuffled[held], axis=0))
            rounded.terms[:-1][held < 0] = np.nan
            whole[block] = rounded.whole[:-1].view(np.int32).reshape(-1, TILE, pairs).transpose(0, 2, 1)
            terms[block] = rounded.terms[:-1].reshape(-1, TILE, 2).transpose(0, 2, 1)

        map_blocks(fill, count, max(1, _BLOCK_CELLS // (2 * pairs * TILE)))
        return Rounded(whole.view(np.int16).reshape(count, pairs, TILE, 2), terms)

    def terms_for(self, k: int) -> np.ndarray:
        """The tiles' terms, with NaN for each row that too many copies come before to be among any k nearest."""
        slots, earlier = self._copies
        if not len(slots):
            return self.tiles.terms
        if (kept := self._thinned)[0] != k:
            kept = k, self.tiles.terms.copy()
            tiles, lanes = np.divmod(slots[earlier > k], TILE)  # one to spare, for a query that skips itself
            kept[1][tiles, :, lanes] = np.nan
            self._thinned = kept
        return kept[1]

    @cached_property
    def _copies(self) -> tuple[np.ndarray, np.ndarray]:
        return repeated_rows(self.vectors, self.rows, self.tiles.terms[:, 1].ravel(), self._classes)

    def rounded(self, vectors: np.ndarray) -> Rounded:
        """A row for each vector, and one of zeros after the last."""
        from metricstudio.search.exact_kernels import quantise

        count, width = vectors.shape
        rounded = Rounded(np.zeros((count + 1, width + width % 2), np.int16), np.zeros((count + 1, 2), np.float32))
        quantise(vectors.astype(np.float64, copy=False), self.frame.centre, self.frame.scale, *rounded)
        return rounded

    @cached_property
    def _visit(self) -> np.ndarray:
        """The tiles in an order that is random in effect, so that few items beat the k best so far."""
        return shuffled_rows(math.ceil(len(self.rows) / TILE), 0)

    def prepare(self) -> None:
        """Do now what the first large search would have to."""
        if len(self.rows) > SMALL_GALLERY:
            _ = self._copies

    def nearest(self, queries: np.ndarray, k: int, spans: np.ndarray | None = None) -> Neighbours:
        """Each query's k nearest rows, padded with infinity and -1.

        With `spans`, query q sees the slots from spans[q, 0] to spans[q, 1], less those from spans[q, 2] to
        spans[q, 3]. Queries with like spans should be next to each other.
        """
        (count, width), items = queries.shape, len(self.rows)
        if is_small(count, items, width):
            hidden = np.zeros((count, items), bool)
            if spans is not None:
                slots, (start, stop, skip, resume) = np.arange(items), spans.T[:, :, None]
                hidden = (slots < start) | (slots >= stop) | ((slots >= skip) & (slots < resume))
            return self.nearest_unless(queries, k, hidden)
        (squares, rows), _ = nothing_found(count, k), self.terms_for(k)

        def search(block: slice) -> None:
            some = queries[block].astype(np.float64, copy=False)
            plan = self.full_plan(len(some), None if spans is None else spans[block])
            self.scan(some, self.rounded(some), plan, Bounds.open(len(some), k), squares[block], rows[block])

        map_blocks(search, count, block_size(count, width + 16 * k, items * width, GROUP))
        return squares, rows

    def nearest_unless(self, queries: np.ndarray, k: int, hidden: np.ndarray) -> Neighbours:
        """In plain NumPy: the k nearest, leaving out the (queries, slots) that are `hidden`."""
        best, items = nothing_found(len(queries), k), len(self.rows)
        squares = cdist(queries, self.vectors[self.rows], "sqeuclidean")
        squares[hidden | (self.turns < 0)] = np.inf
        best[0][:, :items], best[1][:, :items] = _smallest(squares, self.turns, min(k, items))
        return self._as_rows(*best)

    def scan(self, queries: np.ndarray, rounded: Rounded, plan: Plan, bounds: Bounds, *best: np.ndarray) -> None:
        """Follow a plan for one block of float64 queries, filling in their `best` squares and rows."""
        from metricstudio.search.exact_kernels import keep_nearest, scan

        (count, k), visits = best[0].shape, plan.visits
        scratch = aligned_zeros((GROUP, TILE), np.float32), np.empty(GROUP, np.int64)
        items = self.tiles.whole, self.terms_for(k)
        room = (count + GROUP) * (2 * TILE + 16 * k)
        owners, slots, lowers = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
        while len(visits):
            done, found = scan(*items, *rounded, visits, *plan[1:], k, *bounds, *scratch, owners, slots, lowers)
            visits = visits[done:]
            squares = self.squares_to(queries, owners[:found], self.rows.take(slots[:found]), small=False)
            keep_nearest(owners[:found], squares, self.turns.take(slots[:found]), *best, not len(visits))
        self._as_rows(*best)

    def squares_to(self, queries: np.ndarray, owners: np.ndarray, rows: np.ndarray, small: bool) -> np.ndarray:
        """The float64 squared distance from each `queries[owners[i]]` to the vector in `rows[i]`."""
        if small:
            return np.square(np.subtract(queries[owners], self.vectors[rows], dtype=np.float64)).sum(axis=1)
        from metricstudio.search.exact_kernels import squared_distances

        squares = np.empty(len(rows))
        squared_distances(queries, owners, self.vectors, rows, squares)
        return squares

    def nearest_among(self, queries: np.ndarray, slots: np.ndarray, k: int, small: bool) -> Neighbours:
        """The k nearest of each query's own row of `slots`."""
        owners = np.arange(len(slots)).repeat(slots.shape[1])
        rows = self.rows.take(slots.ravel())
        if queries.shape[1] < WIDE:
            squares = self.squares_to(queries, owners, rows, small)
        else:
            order, squares = rows.argsort(), np.empty(len(rows))
            squares[order] = self.squares_to(queries, owners[order], rows[order], small)
        turns = self.turns.take(slots)
        if small:
            return self._as_rows(*_smallest(squares.reshape(slots.shape), turns, k))
        from metricstudio.search.exact_kernels import keep_nearest

        best = nothing_found(len(slots), k)
        keep_nearest(owners, squares, turns.ravel(), *best, True)
        return self._as_rows(*best)

    def _as_rows(self, squares: np.ndarray, turns: np.ndarray) -> Neighbours:
        """Replace the turns by their rows."""
        turns[:] = self.shuffled.take(turns)
        if len(squares) and squares[:, -1].max() == np.inf:
            turns[squares == np.inf] = -1
        return squares, turns

    def full_plan(self, count: int, spans: np.ndarray | None = None) -> Plan:
        """Every query meets every tile that the spans reach."""
        members = in_groups(count)
        if spans is None:
            return Plan(np.array([[0, len(self.tiles.whole), 0, len(members)]], np.int64), members)
        starts = np.arange(0, count, GROUP)
        reach = np.where(
            [True, False, False, True], np.minimum.reduceat(spans, starts), np.maximum.reduceat(spans, starts)
        )
        tiles = self._visit[(self._visit >= reach[:, 0].min() // TILE) & (self._visit * TILE < reach[:, 1].max())]
        return Plan(tiles[:, None] * [1, 1, 0, 0] + [0, 1, 0, len(members)], members, spans, reach)


def nothing_found(count: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    return np.full((count, k), np.inf), np.zeros((count, k), np.int64)


def _smallest(squares: np.ndarray, turns: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k smallest squares of each row with their turns, equal squares in turn."""
    owners, columns = np.nonzero(squares <= np.partition(squares, k - 1)[:, k - 1 : k])
    found, turns = squares[owners, columns], np.broadcast_to(turns, squares.shape)[owners, columns]
    firsts = np.searchsorted(owners, np.arange(len(squares)))
    chosen = np.lexsort((turns, found, owners))[firsts[:, None] + np.arange(k)]
    return found[chosen], turns[chosen]
