import numpy as np
import pytest
from scipy.spatial.distance import cdist

from metricstudio import InputError
from metricstudio.search.mining import class_neighbours


def nearest_allowed(distances, allowed, k):
    masked = np.pad(np.where(allowed, distances, np.inf), [(0, 0), (0, k)], constant_values=np.inf)
    rows = np.argsort(masked)[:, :k]
    return np.where(np.take_along_axis(masked, rows, axis=1) < np.inf, rows, -1)


@pytest.mark.parametrize("classes", [1, 2, 7, 150, 5000])
@pytest.mark.parametrize("subsets", [False, True])
def test_matches_brute_force(classes, subsets, either_path):
    rng = np.random.default_rng(classes)
    labels = rng.integers(classes, size=500)
    X = rng.normal(size=(500, 5)) + 2 * rng.normal(size=(classes, 5))[labels]
    anchors, among = (rng.permutation(500)[:size] for size in (123, 310)) if subsets else (None, None)
    same, other = class_neighbours(X, labels, 4, anchors, among=among)

    rows = np.arange(500)
    anchors, member = (anchors, np.isin(rows, among)) if subsets else (rows, True)
    distances, alike = cdist(X[anchors], X), labels[anchors, None] == labels
    np.testing.assert_array_equal(same, nearest_allowed(distances, member & alike & (anchors[:, None] != rows), 4))
    np.testing.assert_array_equal(other, nearest_allowed(distances, member & ~alike, 4))


def test_a_duplicate_is_a_neighbour_but_the_row_itself_is_not(either_path):
    same, other = class_neighbours(np.zeros((3, 2)), ["a", "b", "a"], 4)
    assert same[:, :2].tolist() == [[2, -1], [-1, -1], [0, -1]]
    assert other[0].tolist() == [1, -1, -1, -1]


def test_ties_favour_no_class(either_path):
    labels = np.arange(400) // 100
    _, other = class_neighbours(np.zeros((400, 2)), labels, 90, [0])
    assert np.bincount(labels[other[0]])[1:].min() > 15


def test_labels_must_match_the_rows():
    with pytest.raises(InputError, match="one label for each of the 3"):
        class_neighbours(np.zeros((3, 2)), [0, 1], 1)


def test_copies_of_one_row_are_found_in_every_class(either_path):
    X, labels = np.ones((600, 3)), np.arange(600) % 3
    same, other = class_neighbours(X, labels, 4)
    assert (same >= 0).all() and (same != np.arange(600)[:, None]).all() and (other >= 0).all()
    assert (labels[same] == labels[:, None]).all() and (labels[other] != labels[:, None]).all()
