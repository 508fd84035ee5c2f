from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from metricstudio.evaluation import retrieval, statistics
from metricstudio.evaluation.verification import Roc, best_threshold, pair_accuracy
from metricstudio.evaluation.voting import confusion_cells, macro_f1, refusal_curve, vote


def scored_pairs(seed):
    rng = np.random.default_rng(seed)
    similar = rng.random(6000) < 0.3
    distances = rng.normal(6 - 1.5 * similar)
    return (distances.round() if seed % 2 else distances), similar


@pytest.mark.parametrize("seed", range(4))
def test_roc_figures_agree_with_scikit_learn(seed):
    distances, similar = scored_pairs(seed)
    roc = Roc.of(distances, similar)
    false, true, _ = metrics.roc_curve(similar, -distances, drop_intermediate=False)
    assert roc.auc == pytest.approx(metrics.roc_auc_score(similar, -distances))
    assert np.minimum(false, 1 - true).max() - 1e-9 <= roc.eer <= np.maximum(false, 1 - true).min() + 1e-9
    assert roc.true_accepts_at(0.01) == true[false <= 0.01].max()
    assert roc.true_accepts_at(0.0001) is None
    rates, _ = roc.curve()
    assert rates[0] == 0
    assert rates[1] >= 1 / (~similar).sum()


@pytest.mark.parametrize("balanced", [True, False])
def test_the_best_threshold_beats_every_other(balanced):
    distances, similar = (values[:300] for values in scored_pairs(0))
    score = metrics.balanced_accuracy_score if balanced else metrics.accuracy_score
    share = 0.5 if balanced else similar.mean()
    threshold = best_threshold(distances, similar, share)
    best = max(score(similar, distances <= other) for other in distances)
    assert pair_accuracy(distances, similar, threshold, share) == pytest.approx(best)


def test_a_tied_vote_goes_to_the_nearer_neighbour():
    assert vote(np.array([[5, 1, 1], [7, 2, 3], [4, 4, 0]])).tolist() == [1, 7, 4]


def test_class_figures_agree_with_scikit_learn():
    true, predicted = np.random.default_rng(0).integers(0, [[5], [7]], (2, 200))
    assert macro_f1(true, predicted) == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    dense = np.zeros((7, 7), int)
    rows, columns, dense[rows, columns] = confusion_cells(true, predicted)
    assert (dense == metrics.confusion_matrix(true, predicted)).all()


def test_refusal_curve_on_a_worked_example():
    answered, precision = refusal_curve(np.array([4.0, 1, 3, 2]), np.array([False, True, True, False]))
    assert np.interp([0.25, 0.5, 0.75, 1], answered, precision) == pytest.approx([1, 1 / 2, 2 / 3, 1 / 2])


def score(distances, queries, gallery, cameras=None):
    return retrieval.score_rankings(lambda block: distances[block].astype(np.float32), queries, gallery, cameras)


@pytest.mark.parametrize(("size", "levels"), [(40, 5), (40, 10**6), (9000, 30), (9000, 10**6)])
def test_average_precision_agrees_with_scikit_learn(size, levels):
    rng = np.random.default_rng(size)
    distances, queries, gallery = (rng.integers(levels, size=(20, size)), rng.integers(3, size=20), np.arange(size) % 3)
    cameras = rng.integers(2, size=20), np.arange(size) % 2
    found = score(distances, queries, gallery, cameras).average_precision
    for query, label in enumerate(queries):
        kept = (gallery != label) | (cameras[1] != cameras[0][query])
        assert found[query] == pytest.approx(
            metrics.average_precision_score(gallery[kept] == label, -distances[query, kept])
        )


def test_rank_figures_on_a_worked_example():
    found = score(np.tile(np.arange(6), (2, 1)), np.array([1, 9]), np.array([0, 1, 1, 0, 1, 0]))
    assert found.first_match[0] == 2
    assert found.precision_at_r[0] == pytest.approx((1 / 2 + 2 / 3) / 3)
    assert np.isnan([found.first_match[1], found.average_precision[1]]).all()
    assert retrieval.cmc_curve(np.array([1, 3, 3, np.nan]), 4)[1].tolist() == [0.25, 0.25, 0.75, 0.75]


def test_a_tied_first_match_takes_its_mean_place():
    gallery = np.array([1, 1, 0, 0, 0])
    expected = np.mean([order.index(1) + 1 for order in permutations(gallery.tolist())])
    assert score(np.ones((1, 5)), np.array([1]), gallery).first_match[0] == pytest.approx(expected)


def test_recall_counts_an_equally_near_neighbour():
    assert retrieval.tie_aware_recall(np.array([[1.0, 2], [1, 3]]), np.array([[1.0, 2], [1, 2]])).tolist() == [1, 0.5]


def test_without_overlap_the_interval_is_students():
    values = [0.1, 0.14, 0.09, 0.2]
    plain, spread = stats.ttest_1samp(values, 0), statistics.over_splits(values, 0)
    assert spread.interval == pytest.approx(tuple(plain.confidence_interval()))
    assert spread.p_value == pytest.approx(plain.pvalue)
    assert statistics.over_splits(values, 0.25).error == pytest.approx(spread.error * np.sqrt(2))


def test_wilson_interval_agrees_with_scipy():
    expected = stats.binomtest(3, 40).proportion_ci(method="wilson")
    assert statistics.wilson_interval(3 / 40, 40) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("splits", "together"), [(1, 1), (5, 1), (1, 20)])
def test_the_paired_test_rarely_sees_a_difference_where_there_is_none(splits, together):
    changes = np.random.default_rng(0).choice([-1, 0, 1], (400, splits, 60), p=[0.1, 0.8, 0.1]).repeat(together, 2)
    units = list(np.arange(changes[0].size).reshape(splits, -1) // together)
    tests = [statistics.paired_change(list(one), units, one.size, 0.25) for one in changes]
    assert np.mean([test.p_value < 0.05 for test in tests]) < 0.07


def test_the_jackknife_recovers_the_error_of_a_mean_of_units():
    means, units = np.random.default_rng(0).normal(size=12), np.arange(120) // 10
    errors = statistics.jackknife_errors(
        lambda kept: {"mean": means[units][kept].mean()}, statistics.jackknife_groups(units)
    )
    assert errors["mean"] == pytest.approx(stats.sem(means))
