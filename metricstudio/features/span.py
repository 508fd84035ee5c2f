"""Very long vectors as coordinates on the leading axes of the training images, found from their Gram matrix.

The axes are orthonormal and pass through the origin, so distances and cosines within their span are unchanged.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from metricstudio.core import progress
from metricstudio.core.linalg import fill_rows, leading_eigen, product
from metricstudio.core.parallel import map_blocks, serial_blas
from metricstudio.features.album import Album
from metricstudio.features.cache import key_of
from metricstudio.features.descriptor import STORED, Descriptor

MOST_AXES = 1024
LARGEST_POOL = 16_000  # images; their Gram matrix takes 1 GB

_NOISE = 1e-6  # of the largest eigenvalue
_GRAM_COLUMNS = 4096
_GRAM_ROWS = 1024


@dataclass(eq=False)
class Pool:
    """Some sorted rows whose inner products serve several splits."""

    album: Album
    descriptor: Descriptor
    rows: np.ndarray

    @cached_property
    def gram(self) -> np.ndarray:
        with progress.part(0, 0.8):
            vectors = self.album.vectors(self.descriptor, self.rows, STORED)
        with progress.part(0.8, 1, f"Comparing {len(vectors):,} images"):
            return _gram(vectors)

    def span(self, train: np.ndarray, seed: int, first: bool) -> "Span":
        """The span of `train`, a part of the pool. `first` says that the Gram matrix may still be to come."""
        places = np.searchsorted(self.rows, train)

        def compute() -> list[np.ndarray]:
            with progress.part(0, 0.97 if first else 0):
                gram = self.gram
            with progress.part(0.97 if first else 0, 1, "Finding principal axes"), serial_blas():
                within = np.empty((len(places), len(places)), np.float32)
                fill_rows(within, lambda block: gram[places[block]].take(places, axis=1), len(gram))
                values, vectors = leading_eigen(within, MOST_AXES, np.random.default_rng(seed))
                count = max(1, int((values > _NOISE * values[0]).sum()))
                recipe = np.zeros((len(gram), count), np.float32)
                recipe[places] = vectors[:, :count] / np.sqrt(np.maximum(values[:count], _NOISE))
                return [recipe[places], product(gram, recipe)]

        key = key_of([*self.descriptor.identity, self.album.digests(self.rows), places, MOST_AXES, seed])
        recipe, coordinates = self.album.cache.remember("spans", key, compute)
        span = Span(self.descriptor)
        span._source = _Source(self.album, train, recipe, self.rows, coordinates)
        return span


def _gram(vectors: np.ndarray) -> np.ndarray:
    """Adds up the products of bands of columns, so that only one band at a time leaves half precision."""
    count, length = vectors.shape
    result = np.zeros((count, count), np.float32)
    sides = [slice(top, top + _GRAM_ROWS) for top in range(0, count, _GRAM_ROWS)]
    tiles = [(rows, columns) for rows in sides for columns in sides if columns.start <= rows.start]

    def add(band: np.ndarray, block: slice) -> None:
        rows, columns = tiles[block.start]
        result[rows, columns] += band[rows] @ band[columns].T

    for start in range(0, length, _GRAM_COLUMNS):
        narrow = vectors[:, start : start + _GRAM_COLUMNS]
        band = fill_rows(np.empty(narrow.shape, np.float32), narrow.__getitem__, _GRAM_COLUMNS)
        with progress.part(start / length, (start + narrow.shape[1]) / length), serial_blas():
            map_blocks(partial(add, band), len(tiles), 1, report=True)
    for rows, columns in tiles:
        result[columns, rows] = result[rows, columns].T
    return result


@dataclass(eq=False)
class _Source:
    """Where a span comes from: its axes are the vectors of `train`, transposed, times `recipe`."""

    album: Album
    train: np.ndarray
    recipe: np.ndarray
    rows: np.ndarray  # sorted: those whose coordinates are known
    coordinates: np.ndarray


@dataclass(eq=False, init=False)
class Span:
    """The axes are large and an experiment rarely needs them, so they are formed for a new image or for saving."""

    descriptor: Descriptor
    axes_: np.ndarray  # (length, axes)

    def __init__(self, descriptor: Descriptor, axes_: np.ndarray | None = None) -> None:
        self.descriptor = descriptor
        self._source: _Source | None = None
        if axes_ is not None:
            if axes_.ndim != 2 or len(axes_) != descriptor.length:
                raise ValueError("the axes do not fit the descriptor")
            self.axes_ = axes_

    @cached_property  # type: ignore[no-redef]
    def axes_(self) -> np.ndarray:
        source = self._source
        assert source is not None
        vectors = source.album.vectors(self.descriptor, source.train, STORED)
        axes = np.empty((vectors.shape[1], source.recipe.shape[1]), STORED)
        with serial_blas():
            return fill_rows(axes, lambda block: vectors[:, block].astype(np.float32).T @ source.recipe, 1024)

    @cached_property
    def _wide_axes(self) -> np.ndarray:
        return self.axes_.astype(np.float32)

    @property
    def length(self) -> int:
        return (self._source.recipe if self._source else self.axes_).shape[1]

    def coordinates(self, album: Album, rows: np.ndarray) -> np.ndarray:
        source = self._source
        if source is None or source.album is not album:
            return self._projected(album, rows)
        if len(new := np.setdiff1d(rows, source.rows)):
            order = np.argsort(joined := np.concatenate([source.rows, new]))
            coordinates = np.concatenate([source.coordinates, self._projected(album, new)])
            source.rows, source.coordinates = joined[order], coordinates[order]
        return source.coordinates[np.searchsorted(source.rows, rows)]

    def _projected(self, album: Album, rows: np.ndarray) -> np.ndarray:
        axes, result = self._wide_axes, np.empty((len(rows), self.length), np.float32)

        def project(places: np.ndarray, vectors: np.ndarray) -> None:
            result[places] = vectors.astype(np.float32) @ axes

        album.deliver(self.descriptor, rows, project)
        return result
