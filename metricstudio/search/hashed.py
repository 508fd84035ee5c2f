"""Search by binary codes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from metricstudio.core.errors import InputError
from metricstudio.core.options import check_options, option
from metricstudio.core.parallel import map_blocks, serial_blas
from metricstudio.search.base import Index
from metricstudio.search.checks import as_matrix, check_count
from metricstudio.search.frame import Frame
from metricstudio.search.gallery import block_size, is_small
from metricstudio.search.hamming import CodeTable, differing_bits
from metricstudio.search.hashing import SCHEMES, Coder, HashSettings

# Hash functions are fitted on a sample of at most this size, which pins a median to a fifth of a percentile.
_TRAINING_ROWS = 2**16
_TRAINING_CELLS = 2**25


@dataclass(eq=False, repr=False)
class HashIndex(Index):
    """Ranks the gallery by Hamming distance between binary codes, then re-ranks a short list by the metric.

    `axes` is what eigen hashing cuts: the "columns", for a metric whose output lies along its eigenvectors, or
    the "principal" axes. `random_state` draws the hash functions and the order of tied rows.
    """

    hashing: str = option(
        "hyperplanes",
        str,
        "Hashing",
        "How the bits are made: random hyperplanes, thresholds on the metric's leading directions (eigen), "
        "or a rotation learned to lose least (itq).",
        choices=tuple(SCHEMES),
    )
    bits: int = option(
        64, int, "Bits", "The length of each code. Longer codes find more true neighbours.", low=1, high=1024
    )
    epsilon: float = option(
        1.0,
        float,
        "Epsilon",
        "The short list holds N^(1/(1+epsilon)) of the N gallery items: 0 keeps all, 1 the square root.",
        low=0,
    )
    rerank: bool = option(
        True, bool, "Re-rank", "Order the short list by the metric. Off ranks by Hamming distance alone."
    )
    orthogonal: bool = option(
        True,
        bool,
        "Orthogonal hyperplanes",
        "Set random hyperplanes at right angles, so that their bits repeat each other less.",
        advanced=True,
    )
    axes: str = "columns"
    random_state: int = 0

    def fit(self, gallery: Any, y: Any = None, *, training: Any = None, coder: Coder | None = None) -> Self:
        """Index the rows of `gallery`.

        The hash functions are `coder`, the `coder_` of an earlier index; or else they are fitted on `training`,
        or else on the gallery.
        """
        check_options(self)
        if self.axes not in ("columns", "principal"):
            raise InputError(f"axes must be columns or principal, not {self.axes!r}.")
        vectors = as_matrix(gallery, "gallery", least=1)
        width = vectors.shape[1]
        if coder is None:
            coder = self._fit_coder(
                vectors if training is None else as_matrix(training, "training rows", width, least=1)
            )
        coder.check(width, self.bits)
        self.coder_ = coder
        self.codes_ = self._encode_all(vectors)
        self._hold(vectors, self.random_state, keep_vectors=self.rerank)
        self.shortlist_size_ = (
            math.ceil(len(vectors) ** (1 / (1 + self.epsilon)) - 1e-6) if self.rerank else len(vectors)
        )
        _ = self._table
        return self

    @property
    def shortlist_size(self) -> int:
        """How many items are re-ranked, unless more neighbours are asked for. Without re-ranking, all count."""
        self._check_fitted()
        return self.shortlist_size_

    @property
    def bytes_per_item(self) -> int:
        """What has to be stored for each gallery item: its code, and its vector if it may be re-ranked."""
        self._check_fitted()
        return self.codes_.shape[1] + (0 if self.vectors_ is None else self.vectors_[0].nbytes)

    def codes(self, X: Any) -> np.ndarray:
        """The binary codes of the rows of X, eight bits a uint8, lowest bit first."""
        return self._encode_all(self._checked(X, "rows"))

    def kneighbors(self, queries: Any, n_neighbors: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """The distances and the gallery rows of each query's neighbours, nearest first.

        Distances are Euclidean, or bits with `rerank=False`.
        """
        queries = self._checked(queries)
        (count, width), items = queries.shape, len(self.codes_)
        k = check_count(n_neighbors, items)
        size = k if self.vectors_ is None else max(k, self.shortlist_size_)
        if self.vectors_ is not None and size == items:
            squares, rows = self._gallery.nearest(queries, k)
            return np.sqrt(squares), rows
        small = self._is_small(queries)
        distances, rows = np.empty((count, k)), np.empty((count, k), np.int64)

        def search(block: slice) -> None:
            differing, slots = self._table.nearest(self.coder_.encode(queries[block]), size, small)
            if self.vectors_ is None:
                distances[block], rows[block] = differing, self.shuffled_[slots]
            else:
                squares, rows[block] = self._gallery.nearest_among(queries[block], slots, k, small)
                distances[block] = np.sqrt(squares)

        with serial_blas():
            map_blocks(search, count, block_size(count, width + 4 * size, items * self.bits + size * width))
        return distances, rows

    def ranking(self, queries: Any) -> np.ndarray:
        """A (queries, gallery) float32 table whose rows sort into this index's order of the whole gallery.

        Entries are Hamming distances, except that the short list comes first, in the order of the metric.
        Safe to call from several threads at once.
        """
        queries = self._checked(queries)
        codes, small = self.coder_.encode(queries), self._is_small(queries)
        table = self._table.distances(codes, small)
        if self.vectors_ is not None:
            rows = self.shuffled_[self._table.nearest(codes, self.shortlist_size_, small)[1]]
            owners = np.arange(len(rows)).repeat(rows.shape[1])
            squares = self._gallery.squares_to(queries, owners, rows.ravel(), small).reshape(rows.shape)
            table += 1
            # A power of two brings the short list under 1 and keeps its ties.
            exponents = np.frexp(squares.max(axis=1, keepdims=True))[1] + 1
            np.put_along_axis(table, rows, np.ldexp(squares, -exponents), axis=1)
        return table

    def pair_distances(self, first: Any, second: Any) -> np.ndarray:
        """The bits by which the code of each row of `first` differs from that of the same row of `second`."""
        return differing_bits(*map(self._encode_all, self._checked_pairs(first, second))).astype(np.float64)

    @cached_property
    def _table(self) -> CodeTable:
        return CodeTable(self.codes_, self.shuffled_)

    def _is_small(self, queries: np.ndarray) -> bool:
        return is_small(len(queries), len(self.codes_), max(queries.shape[1], self.codes_.shape[1]))

    def _fit_coder(self, training: np.ndarray) -> Coder:
        rng = np.random.default_rng(self.random_state).spawn(1)[0]  # apart from the order of ties
        most = min(_TRAINING_ROWS, max(2 * self.bits, 512, _TRAINING_CELLS // training.shape[1]))
        if len(training) > most:
            training = training[rng.choice(len(training), most, replace=False)]
        frame, settings = Frame.around(training), HashSettings(self.bits, self.orthogonal, self.axes)
        return Coder(frame, SCHEMES[self.hashing](frame.place(training), settings, rng))

    def _encode_all(self, X: np.ndarray) -> np.ndarray:
        size = max(64, 2**18 // (X.shape[1] + self.bits))
        with serial_blas():
            return np.vstack(map_blocks(lambda block: self.coder_.encode(X[block]), max(1, len(X)), size))
