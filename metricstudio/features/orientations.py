"""Gradients spread over orientation planes, the first step of SIFT and of gradient histograms."""

import numpy as np

from metricstudio.core.jit import kernel


@kernel
def orientation_planes(image: np.ndarray, bins: int) -> np.ndarray:
    """(h, w, bins): each pixel's gradient length, shared between the two nearest of `bins` directions."""
    height, width = image.shape
    planes = np.zeros((height, width, bins), np.float32)
    across, down = np.zeros(width, np.float32), np.empty(width, np.float32)
    lengths, places = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        row, above, below = image[y], image[max(y - 1, 0)], image[min(y + 1, height - 1)]
        for x in range(width - 2):
            across[x + 1] = row[x + 2] - row[x]
        if width > 1:
            across[0], across[-1] = row[1] - row[0], row[-1] - row[-2]
        for x in range(width):
            down[x] = below[x] - above[x]
        for x in range(width):
            lengths[x] = np.sqrt(across[x] * across[x] + down[x] * down[x])
            places[x] = _turns(down[x], across[x]) * np.float32(bins)
        for x in range(width):
            first = min(int(places[x]), bins - 1)
            share = lengths[x] * (places[x] - np.float32(first))
            planes[y, x, first] = max(lengths[x] - share, np.float32(0))
            planes[y, x, first + 1 if first + 1 < bins else 0] = share
    return planes


@kernel
def _turns(y: float, x: float) -> float:
    """atan2(y, x) as a share of the full circle, to 2e-5. Unlike atan2, it vectorises."""
    f = np.float32
    steep = abs(y) > abs(x)
    t = (abs(x) if steep else abs(y)) / ((abs(y) if steep else abs(x)) + f(1e-30))
    s = t * t
    angle = t * (f(0.1590299) + s * (f(-0.0511166) + s * (f(0.0232787) + s * f(-0.0062049))))
    angle = f(0.25) - angle if steep else angle
    angle = f(0.5) - angle if x < 0 else angle
    return f(1) - angle if y < 0 else angle  # type: ignore[return-value]
