"""Fisher vectors of dense RootSIFT (Simonyan, Parkhi, Vedaldi and Zisserman, 2013)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from metricstudio.core import progress
from metricstudio.core.linalg import scatter, symmetric_eigen
from metricstudio.core.parallel import map_blocks, serial_blas
from metricstudio.features import sift
from metricstudio.features.descriptor import Descriptor
from metricstudio.features.frame import ImageFrame
from metricstudio.features.mixture import TILE, Mixture


class Preset(NamedTuple):
    stride: int
    components: int


PRESETS = {"quick": Preset(2, 256), "paper": Preset(1, 512)}
VOCABULARY_IMAGES = 1000

_SIFT_AXES = 64
_PATCHES_A_COMPONENT = 1000
_FEWEST_PATCHES_A_COMPONENT = 50
_PCA_PATCHES = 100_000


@dataclass(eq=False)
class FisherVectors(Descriptor):
    """Each patch is a point: its leading principal components, then its place in the image."""

    stride: int
    centre_: np.ndarray  # (128,)
    axes_: np.ndarray  # (128, 64)
    mixture_: Mixture

    title: ClassVar = "Fisher vectors"

    @property
    def length(self) -> int:
        return 2 * self.mixture_.means_.size

    @property
    def batch(self) -> int:
        return max(1, super().batch * self.stride**2 // 8)

    @property
    def identity(self) -> list[Any]:
        mixture = self.mixture_
        return [*super().identity[:-1], mixture.weights_, mixture.means_, mixture.variances_]

    def points(self, image: np.ndarray) -> Iterator[np.ndarray]:
        """The image's points, a tile at a time."""
        shift = self.centre_ @ self.axes_
        for level in sift.pyramid(image):
            cells, corners = sift.pooled_cells(level), sift.grid(level.shape, self.stride)
            places = _places(corners, level.shape)
            for start in range(0, len(corners), TILE):
                tile = slice(start, start + TILE)
                yield _joined(sift.root_sift(cells, corners[tile]) @ self.axes_, shift, places[tile])

    def describe(self, images: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(images), self.length), np.float32)
        for vector, image in zip(vectors, images, strict=True):
            sums = None
            for points in self.points(image):
                sums = self.mixture_.moments(points, sums)
            assert sums is not None
            vector[:] = self.mixture_.fisher_vector(sums)
        return vectors


def _places(corners: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Patch centres, from -0.5 to 0.5 across the image."""
    return ((corners + sift.PATCH / 2) / shape - 0.5).astype(np.float32)


def _joined(projected: np.ndarray, shift: np.ndarray, places: np.ndarray) -> np.ndarray:
    projected -= shift
    return np.concatenate([projected, places], axis=1)


def fit_vocabulary(paths: Sequence[Path], frame: ImageFrame, preset: Preset, seed: int) -> list[np.ndarray]:
    """The centre and axes of the PCA, then the mixture's weights, means and variances."""
    wanted = math.ceil(_PATCHES_A_COMPONENT * preset.components / len(paths))

    def sample(block: slice) -> np.ndarray:
        rng = np.random.default_rng([seed, block.start])
        levels = list(sift.pyramid(frame.load(paths[block.start])))
        grids = [sift.grid(level.shape, preset.stride) for level in levels]
        share, found = wanted / sum(map(len, grids)), []
        for level, corners in zip(levels, grids, strict=True):
            corners = corners[rng.random(len(corners)) < share]
            found.append(np.hstack([sift.root_sift(sift.pooled_cells(level), corners), _places(corners, level.shape)]))
        return np.concatenate(found)

    with progress.part(0, 0.3), serial_blas():
        patches = np.concatenate(map_blocks(sample, len(paths), 1, report=True))
    rng = np.random.default_rng(seed)
    patches = patches[rng.permutation(len(patches))]
    descriptors, places = patches[:, : sift.LENGTH], patches[:, sift.LENGTH :]
    centre = descriptors[:_PCA_PATCHES].mean(axis=0, dtype=np.float64).astype(np.float32)
    with serial_blas():
        axes = symmetric_eigen(scatter(descriptors[:_PCA_PATCHES] - centre))[1][:, :_SIFT_AXES]
    axes = np.ascontiguousarray(axes, np.float32)
    components = min(preset.components, max(1, len(patches) // _FEWEST_PATCHES_A_COMPONENT))
    with progress.part(0.3, 1):
        mixture = Mixture.fit(_joined(descriptors @ axes, centre @ axes, places), components, rng)
    return [centre, axes, mixture.weights_, mixture.means_, mixture.variances_]
