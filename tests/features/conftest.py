from collections import Counter

import numpy as np
import pytest
from PIL import Image

from metricstudio.data.dataset import Dataset
from metricstudio.features.descriptor import Descriptor


@pytest.fixture
def pictures(tmp_path):
    """Makes a data set of noisy copies of one smooth pattern a class."""

    def make(classes=4, each=5, size=(32, 40), colour=False, seed=0, **details):
        rng, paths = np.random.default_rng(seed), []
        folder = tmp_path / f"set{len(list(tmp_path.iterdir()))}"
        for label in range(classes):
            (folder / str(label)).mkdir(parents=True)
            coarse = rng.integers(0, 256, (5, 5, 3) if colour else (5, 5), np.uint8)
            pattern = np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC))
            for number in range(each):
                paths.append(folder / str(label) / f"{number}.png")
                noisy = pattern + rng.normal(0, 6, pattern.shape)
                Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(paths[-1])
        labels = np.repeat(np.arange(classes, dtype=np.int32), each)
        names = tuple(map(str, range(classes)))
        return Dataset("pictures", labels, names, images=tuple(paths), **details)

    return make


@pytest.fixture
def described(monkeypatch):
    """How often each file has been described."""
    counts, vectors = Counter(), Descriptor.vectors

    def counting(self, paths):
        result = vectors(self, paths)
        counts.update(paths)
        return result

    monkeypatch.setattr(Descriptor, "vectors", counting)
    return counts
