"""Finds exact copies among a data set's rows."""

import hashlib

import numpy as np

from metricstudio.core.errors import InputError
from metricstudio.core.parallel import map_blocks
from metricstudio.data.dataset import Dataset
from metricstudio.evaluation.folding import duplicate_units


def find_duplicates(dataset: Dataset) -> np.ndarray:
    """A number for each row, shared by equal rows and by image files with equal bytes."""
    if dataset.values is not None:
        return duplicate_units(dataset.values)
    return np.unique(np.array(image_digests(dataset)), return_inverse=True)[1]


def image_digests(dataset: Dataset) -> list[bytes]:
    """The SHA-256 of each image file."""
    images = dataset.images or ()

    def digests(block: slice) -> list[bytes]:
        try:
            return [hashlib.sha256(path.read_bytes()).digest() for path in images[block]]
        except OSError as error:
            raise InputError(f"{error.filename} can no longer be read: {error.strerror}.") from error

    return [digest for block in map_blocks(digests, len(images), 256) for digest in block]
