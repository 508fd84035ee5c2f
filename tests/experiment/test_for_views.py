"""What the window's views are given to draw."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA as Oracle

from metricstudio import compare, load_dataset
from metricstudio.core.errors import InputError
from metricstudio.data.dataset import Column, Dataset
from metricstudio.data.samples import SAMPLES
from metricstudio.evaluation.split import Pairs, Split
from metricstudio.experiment.anatomy import anatomy_of
from metricstudio.experiment.asking import join_cells, typed_row
from metricstudio.experiment.maps import MOST_CLASSES, MOST_POINTS, PCA, TSNE, map_of, map_sample
from metricstudio.experiment.thresholds import PairScores

NO_PAIRS = Pairs(np.zeros((0, 2), int), np.zeros(0, bool))


@pytest.fixture(scope="module")
def wine():
    return load_dataset(SAMPLES["wine"].path)


def fitted(dataset, method="whitening:scaling=standard,n_components=5"):
    result = compare(dataset, [method], train_size=120)
    return result.runs[0].metric, result.splits[0].train


def test_weights_are_the_squared_effect_of_one_standard_deviation_in_any_unit(wine):
    metric, train = fitted(wine)
    steps = replace(wine, values=wine.values[0] + np.vstack([np.zeros(13), np.diag(wine.values[train].std(axis=0))]))
    vectors = metric.embed(steps, np.arange(14))
    moves, found = vectors[1:] - vectors[0], anatomy_of(wine, metric, train)
    _, lengths, directions = np.linalg.svd(moves.T, full_matrices=False)
    assert found.weights == pytest.approx((moves**2).sum(axis=1) / (moves**2).sum(), abs=1e-4)
    assert found.spectrum == pytest.approx(lengths**2 / (lengths**2).sum(), abs=1e-4)
    assert np.abs((found.directions * directions).sum(axis=1)) == pytest.approx(1, abs=1e-3)
    rescaled = replace(wine, values=wine.values * np.logspace(-3, 3, 13))
    assert anatomy_of(rescaled, *fitted(rescaled)).weights == pytest.approx(found.weights, abs=1e-4)


def test_a_kernel_has_a_spectrum_but_no_weights(wine):
    found = anatomy_of(wine, *fitted(wine, "kissme:kernel=rbf,scaling=standard"))
    assert found.weights is None and found.spectrum.sum() == pytest.approx(1)


def test_the_map_is_the_principal_plane(wine):
    (metric, _), rows = fitted(wine, "euclidean:scaling=standard"), np.arange(len(wine))
    for before, vectors in ((True, wine.values), (False, metric.embed(wine, rows))):
        expected = Oracle(2, svd_solver="full").fit_transform(vectors.astype(float))
        assert np.abs(map_of(wine, metric, rows, PCA, before=before)) == pytest.approx(np.abs(expected), abs=1e-3)
    flat = replace(wine, values=np.ones_like(wine.values))
    for how in (PCA, TSNE):
        assert np.isfinite(map_of(flat, metric, rows, how)).all() and map_of(wine, metric, rows[:1], how).shape == (
            1,
            2,
        )


@pytest.mark.parametrize("classes", [3, 5749])
def test_large_data_is_sampled_by_class_and_says_so(classes):
    labels = np.append(np.random.default_rng(0).zipf(1.3, 60_000) % classes, np.arange(classes)).astype(np.int32)
    dataset, rows = Dataset("many", labels, tuple(map(str, range(classes)))), np.arange(len(labels))
    sample = map_sample(dataset, Split(rows[rows % 5 > 0], rows[::5], rows[rows % 5 > 0], NO_PAIRS))
    sizes = np.bincount(labels[sample.rows])[sample.classes]
    assert len(sample.rows) == MOST_POINTS and len(sample.classes) <= MOST_CLASSES and np.ptp(sizes[:-2]) <= 2
    assert np.array_equal(sample.tested, sample.rows % 5 == 0) and sample.tested.sum() == MOST_POINTS // 2
    assert f"{MOST_POINTS:,} of {len(labels):,} rows" in sample.note


@pytest.mark.parametrize("in_bits", [False, True])
def test_histograms_and_worst_pairs(in_bits):
    rng = np.random.default_rng(0)
    similar = rng.random(900) < 0.3
    distances = rng.binomial(16, np.where(similar, 0.2, 0.5)) if in_bits else rng.gamma(np.where(similar, 2, 5))
    scores = PairScores.of(Pairs(rng.integers(99, size=(900, 2)), similar), distances, in_bits=in_bits)
    expected = np.histogram(distances[similar], scores.edges)[0]
    assert scores.histogram(scores.same) * similar.sum() == pytest.approx(expected)
    assert [len(kind.rows) for kind in scores.worst(-1, 8)] == [0, 8]
    assert [len(kind.rows) for kind in scores.worst(1e9, 8)] == [8, 0]


def test_a_typed_row_takes_categories_gaps_and_tabs():
    like = Dataset("t", np.zeros(1, np.int32), ("a",), columns=(Column("size"), Column("kind", ("x", 'big, "red"'))))
    assert typed_row(join_cells(["1.5", 'big, "red"']), like).values.tolist() == [[1.5, 1]]
    assert np.array_equal(typed_row("\tx\n", like).values, [[np.nan, 0]], equal_nan=True)
    for text, cause in (
        ("1", "2 values"),
        ("", "2 values"),
        ("one, x", "size"),
        ("1, y", "no category"),
        ("inf, x", "infinite"),
    ):
        with pytest.raises(InputError, match=cause):
            typed_row(text, like)
