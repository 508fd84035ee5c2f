import numpy as np
import pytest
from scipy.spatial.distance import cdist

from metricstudio import ExactIndex


def assert_as_brute_force(gallery, queries, k):
    distances, rows = ExactIndex().fit(gallery).kneighbors(queries, k)
    truth = cdist(queries, gallery)
    np.testing.assert_allclose(distances, np.sort(truth)[:, :k], rtol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, rows, axis=1), rtol=1e-12)
    assert (np.diff(np.sort(rows)) > 0).all()


@pytest.mark.parametrize("seed", range(40))
def test_any_shape_matches_brute_force(seed, either_path):
    rng = np.random.default_rng(seed)
    items, count, width = (int(np.exp(rng.uniform(0, np.log(top)))) for top in (3000, 200, 300))
    X = rng.normal(size=(items + count, width)).astype(rng.choice(["f4", "f8"]))
    if seed % 3 == 0:
        X = X.round()[rng.integers(len(X), size=len(X))]  # ties and duplicates
    for k in {1, min(items, 7), int(rng.integers(1, items + 1)), items}:
        assert_as_brute_force(X[:items], X[items:], k)


AWKWARD = {
    "far from the origin": lambda X, rng: X + 1e9,
    "tiny": lambda X, rng: X * 1e-9,
    "huge": lambda X, rng: X * 1e9,
    "below float32": lambda X, rng: X * 1e-60,
    "above float32": lambda X, rng: X * 1e60,
    "tight clusters far apart": lambda X, rng: X + 1e7 * rng.normal(size=(3, 12))[np.arange(len(X)) % 3],
    "one column dominates": lambda X, rng: X * np.r_[1e6, np.ones(11)],
    "one outlier": lambda X, rng: np.vstack([X[:-1], np.full(12, 1e9)]),
    "a huge constant column": lambda X, rng: np.column_stack([X * 1e-3, np.full(len(X), 1e30)]),
    "lengths over many decades": lambda X, rng: X * 10 ** rng.uniform(-6, 6, (len(X), 1)),
    "all equal": lambda X, rng: np.ones_like(X),
    "float32 far from the origin": lambda X, rng: (X + 1e4).astype(np.float32),
}


@pytest.fixture(params=AWKWARD)
def awkward(request):
    rng = np.random.default_rng(0)
    X = AWKWARD[request.param](rng.normal(size=(1540, 12)), rng)
    return X[40:], X[:50]


def test_awkward_data_matches_brute_force(awkward, either_path):
    assert_as_brute_force(*awkward, 5)


def test_ranking_holds_the_squared_distances(awkward, either_path):
    gallery, queries = awkward
    table, truth = ExactIndex().fit(gallery).ranking(queries), cdist(queries, gallery, "sqeuclidean")
    assert table.dtype == np.float32 and table.flags.c_contiguous
    if truth.any() and not 1e-24 < truth.max() < 1e30:
        truth *= table.max() / truth.max()
    np.testing.assert_allclose(table, truth, rtol=1e-3)


@pytest.mark.parametrize("factor", [1e5, 1e25, 1e90])
def test_queries_far_outside_the_gallery(factor, either_path):
    rng = np.random.default_rng(0)
    gallery, queries = rng.normal(size=(300, 5)), factor * rng.normal(size=(9, 5))
    assert_as_brute_force(gallery, queries, 3)
    table = ExactIndex().fit(gallery).ranking(queries)
    assert np.isfinite(table).all() and (table >= 0).all()


def test_very_wide_data():
    X = np.random.default_rng(0).normal(size=(110, 20_001)).astype(np.float32)
    assert_as_brute_force(X[:90], X[90:], 4)


def test_rounding_that_all_leans_one_way_loses_no_neighbour(either_path):
    rng = np.random.default_rng(0)
    signs = rng.choice([-1.0, 1.0], size=(600, 1))
    X = signs * (1 + 1e-4 * rng.normal(size=(600, 1)) + 1e-5 * rng.normal(size=(600, 64)))
    assert_as_brute_force(np.vstack([X[50:], np.zeros((200, 64))]), X[:50], 3)


def test_whole_numbers_stay_tied_in_the_ranking():
    X = np.random.default_rng(0).integers(1000, 1016, size=(500, 16))
    np.testing.assert_array_equal(ExactIndex().fit(X).ranking(X[:60]), cdist(X[:60], X, "sqeuclidean"))


def test_a_query_gets_the_same_tied_neighbours_alone_and_in_a_batch():
    X = np.random.default_rng(0).integers(3, size=(2000, 4))
    index = ExactIndex().fit(X)
    np.testing.assert_array_equal(index.kneighbors(X[:1], 40)[1], index.kneighbors(X, 40)[1][:1])


def test_pair_distances_and_size():
    X = np.array([[0, 0], [3, 4]], np.float32)
    index = ExactIndex().fit(X)
    assert index.pair_distances(X, X[[1, 1]]).tolist() == [5, 0]
    assert index.bytes_per_item == 8
