import numpy as np
import pytest

from metricstudio.data.dataset import Column, Dataset


@pytest.fixture
def blobs():
    """Makes a Dataset whose classes differ in three columns, beside three of louder noise."""

    def make(classes=4, each=30, seed=0, **fields):
        rng = np.random.default_rng(seed)
        labels = np.repeat(np.arange(classes, dtype=np.int32), each)
        values = rng.normal(size=(len(labels), 6)) * [1, 1, 1, 3, 3, 3]
        values[:, :3] += 2.5 * rng.normal(size=(classes, 3))[labels]
        names, columns = tuple(f"c{label}" for label in range(classes)), tuple(map(Column, "abcdef"))
        return Dataset("blobs", labels, names, "class", values, columns, **fields)

    return make
