"""The sizes and the memory layout that the kernels and their callers agree on."""

import math

import numpy as np
from numpy.typing import DTypeLike

TILE = 32  # gallery items scored together
GROUP = 8  # queries scored together
FEW = 16  # up to this many best scores are kept sorted in one vector
CODE_TILE = 64  # binary codes compared together

_CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
