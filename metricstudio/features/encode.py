"""Chooses the encoder for a data set."""

from typing import Protocol, Self

import numpy as np

from metricstudio.data.dataset import Dataset
from metricstudio.features.pixels import PixelEncoder
from metricstudio.features.settings import FeatureSettings
from metricstudio.features.table import TableEncoder


class Encoder(Protocol):
    """Turns rows of a data set into vectors. `fit` sees the training rows and no others."""

    names_: list[str] | None  # of the output columns
    image_shape_: tuple[int, ...] | None  # where an output row can be shown as a picture

    def fit(self, dataset: Dataset, train_rows: np.ndarray) -> Self: ...

    def transform(self, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
        """A finite 2-D float array. It may share memory with the data set, so do not write to it."""
        ...


def make_encoder(dataset: Dataset, settings: FeatureSettings, seed: int = 0) -> Encoder:
    return TableEncoder() if dataset.images is None else PixelEncoder(settings.size)
