import numpy as np
import pytest
from scipy.spatial.distance import cdist

from metricstudio import CellIndex, ExactIndex, InputError
from metricstudio.search.partition import Reach


def assert_exact_in_the_nearest_cells(gallery, queries, k, probes):
    index = CellIndex(probes=probes).fit(gallery)
    np.testing.assert_allclose(
        cdist(gallery, index.centres_)[np.arange(len(gallery)), index.cells_],
        cdist(gallery, index.centres_).min(axis=1),
        rtol=1e-12,
    )
    order, truth = (np.argsort(cdist(queries, index.centres_, "sqeuclidean"), kind="stable"), cdist(queries, gallery))
    enough = (np.bincount(index.cells_)[order].cumsum(axis=1) < k).sum(axis=1) + 1
    truth[order.argsort()[:, index.cells_] >= np.maximum(probes, enough)[:, None]] = np.inf
    distances, rows = index.kneighbors(queries, k)
    np.testing.assert_allclose(distances, np.sort(truth)[:, :k], rtol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, rows, axis=1), rtol=1e-12)
    assert np.isfinite(distances).all() and (np.diff(np.sort(rows)) > 0).all()


@pytest.mark.parametrize("seed", range(30))
def test_any_shape_is_exact_in_the_nearest_cells(seed, either_path):
    rng = np.random.default_rng(seed)
    items = int(rng.integers(1, 2500 if seed % 2 else 300))
    count, width = (int(np.exp(rng.uniform(0, np.log(top)))) for top in (200, 200))
    X = rng.normal(size=(items + count, width)).astype(rng.choice(["f4", "f8"]))
    if seed % 3 == 0:
        X = X.round()[rng.integers(len(X), size=len(X))]  # ties and duplicates
    for k in {1, min(items, 16), int(rng.integers(1, items + 1))}:
        assert_exact_in_the_nearest_cells(X[:items], X[items:], k, int(rng.integers(1, 7)))


def test_awkward_data_is_exact_in_the_nearest_cells(awkward, either_path):
    assert_exact_in_the_nearest_cells(*awkward, 5, 2)


@pytest.mark.parametrize("factor", [1e5, 1e25, 1e90])
def test_queries_far_outside_the_gallery(factor, either_path):
    rng = np.random.default_rng(0)
    gallery, queries = rng.normal(size=(900, 5)), factor * rng.normal(size=(9, 5))
    for index in (CellIndex(probes=2).fit(gallery), CellIndex(recall=0.9).fit(gallery)):
        distances, rows = index.kneighbors(queries)
        np.testing.assert_allclose(distances, np.take_along_axis(cdist(queries, gallery), rows, axis=1))
        assert (rows >= 0).all() and np.isfinite(index.ranking(queries)).all()


@pytest.mark.parametrize("reach", [Reach(), Reach(3), Reach(1, 0.4, 5), Reach(1, 30.0, 400)])
def test_compiled_and_plain_code_choose_the_same_cells(awkward, reach):
    gallery, queries = awkward
    centres = CellIndex(probes=1).fit(gallery)._partition.centres
    plain, compiled = (centres.choose(queries, reach, small).ascending() for small in (True, False))
    np.testing.assert_array_equal(plain.starts, compiled.starts)
    np.testing.assert_array_equal(plain.cells, compiled.cells)


@pytest.mark.parametrize("setting", [{"probes": 10**30}, {"recall": 1}])
def test_probing_every_cell_is_exact_search(setting, either_path):
    X = np.random.default_rng(0).integers(4, size=(1500, 6))
    index, exact = CellIndex(**setting).fit(X[100:]), ExactIndex().fit(X[100:])
    assert len(index.centres_) > 20
    np.testing.assert_array_equal(index.kneighbors(X[:100], 20), exact.kneighbors(X[:100], 20))
    np.testing.assert_array_equal(*(np.argsort(either.ranking(X[:100]), kind="stable") for either in (index, exact)))


@pytest.mark.parametrize(("recall", "n_neighbors", "k"), [(0.8, 1, 1), (0.95, 10, 10), (0.9, 1, 150), (None, 10, 10)])
@pytest.mark.parametrize("copies", [1, 4])
def test_the_target_recall_is_met_on_new_queries_without_searching_everything(recall, n_neighbors, k, copies):
    X = np.random.default_rng(0).normal(size=(14_000, 10)) * np.linspace(2, 1, 10)
    gallery, queries = X[2000 : 2000 + 12_000 // copies].repeat(copies, axis=0), X[:2000]
    index = CellIndex(recall=recall, n_neighbors=n_neighbors).fit(gallery)
    found = np.mean(index.kneighbors(queries, k)[0] <= ExactIndex().fit(gallery).kneighbors(queries, k)[0][:, -1:])
    assert found >= (recall or 0.99) - 0.005
    assert copies > 1 or np.mean(index.ranking(queries[:100]) < 1) < 0.3


def test_a_gallery_too_small_to_measure_recall_on_is_searched_in_full():
    X = np.random.default_rng(0).normal(size=(600, 20))
    np.testing.assert_array_equal(
        CellIndex().fit(X[100:]).kneighbors(X[:100]), ExactIndex().fit(X[100:]).kneighbors(X[:100])
    )


def test_a_query_gets_the_same_neighbours_alone_and_in_a_batch():
    X = np.random.default_rng(0).integers(5, size=(2000, 8))
    index = CellIndex(recall=0.8).fit(X)
    np.testing.assert_array_equal(index.kneighbors(X[:20] + 0.5)[1], index.kneighbors(X + 0.5)[1][:20])


def test_the_ranking_puts_the_probed_cells_first_and_the_rest_by_cell():
    X = np.random.default_rng(0).normal(size=(820, 4))
    index = CellIndex(probes=3).fit(X[20:])
    places = cdist(X[:20], index.centres_).argsort().argsort()[:, index.cells_]
    for row, place, truth in zip(index.ranking(X[:20]), places, cdist(X[:20], X[20:]), strict=True):
        np.testing.assert_array_equal(row[place >= 3], place[place >= 3])
        np.testing.assert_array_equal(
            row.argsort()[: np.sum(place < 3)], np.flatnonzero(place < 3)[truth[place < 3].argsort()]
        )


def test_the_centres_come_from_the_training_rows():
    X = np.random.default_rng(0).normal(size=(1500, 4))
    first, second = (CellIndex(probes=1).fit(gallery, training=X[:500]) for gallery in (X[500:1000], X[1000:]))
    np.testing.assert_array_equal(first.centres_, second.centres_)
    assert CellIndex().fit(X, training=X[:1]).kneighbors(X[:9], 1)[1].ravel().tolist() == list(range(9))
    assert first.bytes_per_item == 4 * 8 + 4


@pytest.mark.parametrize(
    "setting", [{"probes": 0}, {"probes": 1.5}, {"recall": 95}, {"n_neighbors": 0}, {"probes": 2, "recall": 0.9}]
)
def test_bad_options_are_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        CellIndex(**setting).fit(np.eye(3))
