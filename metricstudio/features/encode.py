"""Chooses the encoder for a data set."""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from metricstudio.core import progress
from metricstudio.data.dataset import Dataset
from metricstudio.evaluation.split import Split
from metricstudio.features.images import ImageEncoder, fit_image_encoders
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
    return TableEncoder() if dataset.images is None else ImageEncoder(settings, seed)


def fit_encoders(
    dataset: Dataset, splits: Sequence[Split], settings: FeatureSettings, seed: int = 0
) -> Sequence[Encoder]:
    """One for each split, fitted on nothing that the split tests."""
    if dataset.images is not None:
        return fit_image_encoders(dataset, splits, settings, seed)
    encoders = []
    for done, split in enumerate(splits):
        progress.report(done / len(splits))
        encoders.append(TableEncoder().fit(dataset, split.train))
    return encoders


def describe_features(encoder: Encoder, settings: FeatureSettings) -> str | None:
    """A sentence for a result's notes, where there is something to say."""
    if isinstance(encoder, ImageEncoder):
        return encoder.description
    return None if settings == FeatureSettings() else "The image options were not used: the data is a table."
