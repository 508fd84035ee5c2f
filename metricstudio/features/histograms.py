"""Histograms of gradients in a grid, and of colour and texture in stripes.

All are square-rooted, which turns Euclidean distance into the Hellinger distance of the histograms.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from PIL import Image

from metricstudio.core.jit import kernel
from metricstudio.core.linalg import unit_rows
from metricstudio.features.descriptor import Descriptor
from metricstudio.features.orientations import orientation_planes

_DIRECTIONS = 12
_SMALLEST_CELL = 4  # pixels
_MOST_CELLS = 10  # along the longer side

_STRIPES = 6
_HUES, _SATURATIONS, _VALUES = 8, 4, 3
_TEXTURES = 59
_TEXTURE_STEP = 3  # grey levels; smaller differences are noise
_RING = np.array([(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)])


def _grey(images: np.ndarray) -> np.ndarray:
    return images @ np.array([0.299, 0.587, 0.114], np.float32) if images.ndim == 4 else images.astype(np.float32)


def _cell_weights(pixels: int, cells: int) -> np.ndarray:
    """(cells, pixels): each pixel is shared between the two nearest cells, so a small shift changes little."""
    places = (np.arange(pixels) + 0.5) * cells / pixels - 0.5
    return np.maximum(1 - np.abs(places - np.arange(cells)[:, None]), 0).astype(np.float32)


@dataclass(eq=False)
class Gradients(Descriptor):
    title: ClassVar = "gradient histograms"

    @cached_property
    def _pooling(self) -> list[np.ndarray]:
        cell = max(_SMALLEST_CELL, self.frame.longest / _MOST_CELLS)
        return [_cell_weights(side, max(1, round(side / cell))) for side in self.frame.shape[:2]]

    @property
    def length(self) -> int:
        return len(self._pooling[0]) * len(self._pooling[1]) * _DIRECTIONS

    def describe(self, images: np.ndarray) -> np.ndarray:
        down, across = self._pooling
        planes = np.stack([orientation_planes(image, _DIRECTIONS) for image in _grey(images)])
        bands = down @ planes.reshape(*planes.shape[:2], -1)
        cells = across @ bands.reshape(len(images), len(down), -1, _DIRECTIONS)
        return unit_rows(np.sqrt(cells).reshape(len(images), -1))


@dataclass(eq=False)
class ColourStripes(Descriptor):
    """Horizontal stripes look much the same when a person or an object turns."""

    title: ClassVar = "colour and texture histograms"

    @property
    def length(self) -> int:
        return _STRIPES * (_HUES * _SATURATIONS * _VALUES + _TEXTURES)

    def describe(self, images: np.ndarray) -> np.ndarray:
        count, height, width = images.shape[:3]
        column = Image.fromarray(images.reshape(count * height, *images.shape[2:]))
        hsv = np.array(column.convert("RGB").convert("HSV")).reshape(count, height, width, 3)
        # The middle of a row is more likely to show the subject than its ends.
        emphasis = np.exp(-0.5 * (np.linspace(-1, 1, width) / 0.6) ** 2).astype(np.float32)
        stripes, parts = _cell_weights(height, _STRIPES), []
        for rows in (_colours(hsv, emphasis), _textures(_grey(images), emphasis, _RING, _UNIFORM)):
            parts.append(unit_rows(np.sqrt(stripes @ rows).reshape(count, -1)))
        return unit_rows(np.hstack(parts))


@dataclass(eq=False)
class GradientsAndColour(Descriptor):
    title: ClassVar = "gradient, colour and texture histograms"

    @cached_property
    def _parts(self) -> list[Descriptor]:
        return [Gradients(self.frame, self.mirror), ColourStripes(self.frame, self.mirror)]

    @property
    def length(self) -> int:
        return sum(part.length for part in self._parts)

    def describe(self, images: np.ndarray) -> np.ndarray:
        return np.hstack([part.describe(images) for part in self._parts])


@kernel
def _colours(hsv: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
    """Each pixel row's joint histogram of hue, saturation and value. A pixel is shared among 8 bins."""
    count, height, width, _ = hsv.shape
    result = np.zeros((count, height, _HUES, _SATURATIONS, _VALUES), np.float32)
    for i, y, x in np.ndindex(count, height, width):
        hue = hsv[i, y, x, 0] * (_HUES / 256)
        saturation = hsv[i, y, x, 1] * ((_SATURATIONS - 1) / 256)
        value = hsv[i, y, x, 2] * ((_VALUES - 1) / 256)
        for h in range(int(hue), int(hue) + 2):
            for s in range(int(saturation), int(saturation) + 2):
                weight = emphasis[x] * (1 - abs(hue - h)) * (1 - abs(saturation - s))
                for v in range(int(value), int(value) + 2):
                    # Grey has no hue, and black has no saturation either.
                    hue_bin, saturation_bin = h % _HUES if s and v else 0, s if v else 0
                    result[i, y, hue_bin, saturation_bin, v] += weight * (1 - abs(value - v))
    return result.reshape(count, height, -1)


def _uniform_patterns() -> np.ndarray:
    """A bin for each 8-bit ring that changes at most twice, and a last one for all others."""
    uniform = np.array([(code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2 for code in range(256)])
    return np.where(uniform, np.cumsum(uniform) - 1, _TEXTURES - 1)


_UNIFORM = _uniform_patterns()


@kernel
def _textures(images: np.ndarray, emphasis: np.ndarray, ring: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Each pixel row's histogram of local binary patterns."""
    count, height, width = images.shape
    result = np.zeros((count, height, _TEXTURES), np.float32)
    for i in range(count):
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                code, level = 0, images[i, y, x] + _TEXTURE_STEP
                for bit in range(8):
                    code |= (images[i, y + ring[bit, 0], x + ring[bit, 1]] > level) << bit
                result[i, y, bins[code]] += emphasis[x]
    return result
