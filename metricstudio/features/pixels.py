"""Images as their pixels, at one common size."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from metricstudio.core.options import AUTO
from metricstudio.core.parallel import map_blocks
from metricstudio.data.dataset import Dataset
from metricstudio.data.images import open_image
from metricstudio.data.limits import check_memory

_AUTO_SIDE = 64
_AUTO_CELLS = 1 << 29  # the automatic size keeps the training matrix within 2 GiB
_PROBES = 32
# Mixed sizes snap to one of these shapes, so that every split settles on the same one.
_ASPECTS = (1 / 3, 1 / 2, 3 / 4, 1.0, 4 / 3, 2.0, 3.0)

# For each live data set, its pixels at the size last asked for and which rows are decoded yet.
_decoded: WeakKeyDictionary[Dataset, tuple[np.ndarray, np.ndarray]] = WeakKeyDictionary()


@dataclass(eq=False)
class PixelEncoder:
    """Levels from 0 to 1, row by row. Size and colour follow the training images."""

    size: int | str = AUTO

    def fit(self, dataset: Dataset, train_rows: np.ndarray) -> Self:
        paths = [(dataset.images or ())[row] for row in train_rows[:: math.ceil(len(train_rows) / _PROBES)]]
        largest = _AUTO_SIDE if isinstance(self.size, str) else self.size
        probes = [open_image(path, largest) for path in paths]
        channels = (
            (3,) if any(np.ptp(np.atleast_3d(np.asarray(image)), axis=2).any() for image in probes) else ()
        )
        (width, height), count = Counter(image.size for image in probes).most_common(1)[0]
        if 2 * count <= len(probes):
            middle = np.median([math.log(image.width / image.height) for image in probes])
            aspect = min(_ASPECTS, key=lambda aspect: abs(math.log(aspect) - middle))
            width, height = round(largest * min(aspect, 1)), round(largest / max(aspect, 1))
        if self.size == AUTO:
            scale = min(
                1.0, math.sqrt(_AUTO_CELLS / (len(train_rows) * width * height * math.prod(channels)))
            )
            scale = 2.0 ** math.floor(math.log2(scale))
        else:
            scale = largest / max(width, height)
        shape = (max(1, round(height * scale)), max(1, round(width * scale)), *channels)
        self.image_shape_: tuple[int, ...] | None = shape
        self.names_: list[str] | None = None
        return self

    def transform(self, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
        shape, rows, paths = tuple(self.image_shape_ or ()), np.asarray(rows), dataset.images or ()
        check_memory(
            f"The pixels of {dataset.name}", 6 * len(rows) * math.prod(shape), "Choose a smaller image size."
        )
        if dataset not in _decoded or _decoded[dataset][0].shape[1:] != shape:
            _decoded[dataset] = np.empty((len(dataset), *shape), np.uint8), np.zeros(len(dataset), bool)
        pixels, done = _decoded[dataset]
        wanted = np.unique(rows[~done[rows]])

        def decode(block: slice) -> None:
            for row in wanted[block]:
                image = open_image(paths[row], 2 * max(shape[:2])).convert("RGB" if len(shape) == 3 else "L")
                pixels[row] = image.resize((shape[1], shape[0]), Image.Resampling.LANCZOS)
                done[row] = True

        map_blocks(decode, len(wanted), 16, report=True)
        return np.divide(pixels[rows].reshape(len(rows), math.prod(shape)), 255, dtype=np.float32)
