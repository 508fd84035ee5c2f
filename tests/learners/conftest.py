import numpy as np
import pytest

from metricstudio.core import progress
from metricstudio.experiment.registry import METHODS


@pytest.fixture(params=[name for name, method in METHODS.items() if not method.base])
def learner(request):
    return METHODS[request.param].load()


@pytest.fixture
def make_data():
    def make(classes=3, each=20, noise=4, seed=0):
        """Classes that differ in two columns, hidden among louder ones and then rotated."""
        rng = np.random.default_rng(seed)
        y = np.tile(np.arange(classes), each)
        angles = 2 * np.pi * y / classes
        signal = np.column_stack([np.cos(angles), np.sin(angles)]) + 0.2 * rng.normal(size=(len(y), 2))
        X = np.hstack([signal, 3 * rng.normal(size=(len(y), noise))])
        return X @ np.linalg.qr(rng.normal(size=(noise + 2, noise + 2)))[0] + 20, y

    return make


@pytest.fixture
def events():
    """What the test's fits emit."""
    seen = []
    with progress.monitored(progress.Monitor(seen.append)):
        yield seen
