"""Loads the search kernels, compiling them if this is their first use."""

import numpy as np

from metricstudio.search.cells import CellIndex
from metricstudio.search.exact import ExactIndex
from metricstudio.search.gallery import SMALL_GALLERY
from metricstudio.search.hashed import HashIndex


def load_kernels() -> None:
    points = np.random.default_rng(0).normal(size=(SMALL_GALLERY + 1, 4))
    for gallery in (points.astype(np.float32), points):
        for index in (ExactIndex().fit(gallery), HashIndex().fit(gallery), CellIndex(probes=1).fit(gallery)):
            index.kneighbors(gallery[:2])
            index.ranking(gallery[:2])
