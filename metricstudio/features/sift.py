"""Dense RootSIFT. Neighbouring patches share cells, so each cell is pooled once and descriptors are gathered."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from metricstudio.core.jit import kernel
from metricstudio.features.orientations import orientation_planes

PATCH = 24  # pixels: 4 x 4 cells
LENGTH = 128
SCALES = 5

_CELL = PATCH // 4
_BINS = 8
_CLIP = 0.2
_SIGMA = 0.5  # pixels; more smoothing loses detail that tells faces apart
_TAPS = np.exp(-0.5 * (np.arange(-1, 2) / _SIGMA) ** 2).astype(np.float32)
_TRIANGLE = (_CELL - np.abs(np.arange(1 - _CELL, _CELL))).astype(np.float32)
# SIFT's Gaussian window, taken as constant over each cell.
_FALLOFF = np.exp(-0.5 * ((np.arange(4) - 1.5) / 2) ** 2)
_WINDOW = np.repeat(np.outer(_FALLOFF, _FALLOFF), _BINS).astype(np.float32)


def pyramid(image: np.ndarray) -> Iterator[np.ndarray]:
    """A grey image at sizes a factor sqrt(2) apart, for as long as a patch fits."""
    picture = Image.fromarray(image.astype(np.float32))
    for level in range(SCALES):
        width, height = (round(side * 2 ** (-level / 2)) for side in picture.size)
        if min(width, height) >= PATCH:
            yield np.array(picture.resize((width, height), Image.Resampling.BICUBIC))


def grid(shape: tuple[int, ...], stride: int) -> np.ndarray:
    """The (y, x) of the top left corners of patches, centred in the image."""
    ys, xs = (np.arange((side - PATCH) % stride // 2, side - PATCH + 1, stride) for side in shape)
    return np.column_stack([np.repeat(ys, len(xs)), np.tile(xs, len(ys))])


def pooled_cells(image: np.ndarray) -> np.ndarray:
    """(h, w, 8): the orientation histogram of the cell around each pixel."""
    smooth = _filter(image[:, :, None], _TAPS / _TAPS.sum())
    return _filter(orientation_planes(smooth.reshape(image.shape), _BINS), _TRIANGLE)


def root_sift(cells: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """(len(corners), 128) descriptors of length 1; zeros for a flat patch."""
    return _gather(cells.reshape(-1), cells.shape[1], corners, _WINDOW)


@kernel
def _filter(planes: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Convolve (h, w, depth) planes with `taps` down and across, repeating the border."""
    height, width, depth = planes.shape
    reach, length = len(taps) // 2, width * depth
    rows, result = planes.reshape(height, length), np.zeros((height, length), np.float32)
    padded = np.empty(length + 2 * reach * depth, np.float32)
    middle = padded[reach * depth : reach * depth + length]
    for y in range(height):
        middle[:] = 0
        for tap in range(len(taps)):
            source, weight = rows[min(max(y + tap - reach, 0), height - 1)], taps[tap]
            for i in range(length):
                middle[i] += weight * source[i]
        for i in range(reach * depth):
            padded[i], padded[-1 - i] = middle[i % depth], middle[-1 - i % depth]
        target = result[y]
        for tap in range(len(taps)):
            source, weight = padded[tap * depth :], taps[tap]
            for i in range(length):
                target[i] += weight * source[i]
    return result.reshape(height, width, depth)


@kernel
def _gather(cells: np.ndarray, width: int, corners: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The square roots of SIFT descriptors that were clipped and then scaled to sum to 1."""
    result = np.empty((len(corners), LENGTH), np.float32)
    for i in range(len(corners)):
        row = result[i]
        for cell in range(16):
            y = corners[i, 0] + _CELL // 2 + cell // 4 * _CELL
            x = corners[i, 1] + _CELL // 2 + cell % 4 * _CELL
            start = np.uint64((y * width + x) * _BINS)  # unsigned indices need no test for wrapping
            for j in range(_BINS):
                row[cell * _BINS + j] = cells[start + np.uint64(j)]
        square = total = np.float32(0)
        for j in range(len(window)):
            row[j] *= window[j]
            square += row[j] * row[j]
        limit = np.float32(_CLIP) * np.sqrt(square)
        for j in range(len(window)):
            row[j] = row[j] if row[j] < limit else limit
            total += row[j]
        factor = np.float32(1) / total if total > 1 else np.float32(0)  # below that is rounding noise
        for j in range(len(window)):
            row[j] = np.sqrt(row[j] * factor)
    return result
