import numpy as np
import pytest

from metricstudio.data.load import load_dataset
from metricstudio.data.samples import SAMPLES


@pytest.fixture(scope="session")
def iris():
    return load_dataset(SAMPLES["iris"].path)


@pytest.fixture
def write(tmp_path):
    """Save text, lines or bytes under a name, and return the path."""

    def write(content, name="data.csv"):
        if isinstance(content, list):
            content = "\n".join(content) + "\n"
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def iris_lines():
    return SAMPLES["iris"].path.read_text().splitlines()


@pytest.fixture
def assert_iris(iris):
    def check(dataset):
        np.testing.assert_array_equal(dataset.values, iris.values)
        np.testing.assert_array_equal(dataset.labels, iris.labels)
        assert dataset.classes == iris.classes

    return check
