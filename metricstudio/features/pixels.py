"""Images as their pixels."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metricstudio.features.descriptor import Descriptor


@dataclass(eq=False)
class Pixels(Descriptor):
    """Levels row by row, in 256ths: which half precision holds exactly."""

    title: ClassVar = "pixels"
    unit_length: ClassVar = False

    @property
    def length(self) -> int:
        return math.prod(self.frame.shape)

    def describe(self, images: np.ndarray) -> np.ndarray:
        return np.divide(images.reshape(len(images), -1), 256, dtype=np.float32)
