import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from metricstudio.evaluation.split import Pairs
from metricstudio.learners.kissme import KISSME
from metricstudio.learners.lesson import Lesson
from metricstudio.learners.qcsml import QCSML
from metricstudio.learners.space import Projection, Spaces
from metricstudio.learners.validation import plan_validation

RAW = {"scaling": "none", "kernel": "none", "kernel_width": 1.0}


def folds(X, labels=None, pairs=None, groups=None, goal="classify", k=1, most_rows=10_000):
    rows = np.arange(len(X))
    lesson = Lesson(Spaces(X, rows, 64, 0), rows, labels, pairs)
    planned = plan_validation(lesson, groups, goal, k, most_rows, shared_spaces=False).folds
    assert len(planned) > 1
    return planned


def test_groups_and_duplicates_stay_together(make_data):
    X, y = make_data()
    X[30:36], groups = X[:6], np.arange(len(X)) // 2
    for fold in folds(X, y, groups=groups):
        assert not np.intersect1d(groups[fold.train.rows], groups[fold.held.rows]).size
        assert not np.intersect1d(X[fold.train.rows, 0], X[fold.held.rows, 0]).size
        np.testing.assert_array_equal(fold.held.spaces.rows, fold.train.rows)


@pytest.mark.parametrize("goal", ["retrieve", "verify"])
def test_unseen_classes_are_held_out_whole(make_data, goal):
    X, y = make_data(classes=40, each=3)
    for fold in folds(X, y, goal=goal, most_rows=60):
        assert not np.intersect1d(fold.train.labels, fold.held.labels).size
        assert set(np.unique_counts(np.append(fold.train.labels, fold.held.labels)).counts) == {3}


def test_identities_that_pairs_link_are_held_out_whole(make_data):
    X, y = make_data(classes=30, each=3)
    rows = np.column_stack([np.tile(np.arange(60), 2), np.append(np.arange(30, 90), np.arange(1, 61))])
    for fold in folds(X, pairs=Pairs(rows, np.arange(120) < 60), goal="verify"):
        taught, tested = (y[part.rows[part.pairs.rows[part.pairs.similar]]] for part in (fold.train, fold.held))
        assert not np.intersect1d(taught, tested).size


@pytest.mark.parametrize(("classes", "k"), [(4, 1), (2, 3)])
def test_a_margin_is_positive_where_the_vote_is_right(make_data, classes, k):
    X, y = make_data(classes=classes)
    for fold in folds(X, y, k=k)[:5]:
        predicted = KNeighborsClassifier(k).fit(X[fold.train.rows], fold.train.labels).predict(X[fold.held.rows])
        np.testing.assert_array_equal(fold.margins(RAW, Projection()) > 0, predicted == fold.held.labels)


def test_verification_is_scored_by_the_auc(make_data):
    X, y = make_data()
    fold = folds(X, y, goal="verify")[0]
    same = pdist(fold.held.labels[:, None]) == 0
    assert fold.margins(RAW, Projection()).mean() == pytest.approx(roc_auc_score(same, -pdist(X[fold.held.rows])))


@pytest.mark.parametrize("method", [KISSME, QCSML])
def test_where_euclidean_distance_is_ideal_little_is_lost(method):
    rng = np.random.default_rng(0)
    y = np.arange(1000) % 30
    X = 0.8 * rng.normal(size=(30, 30))[y] + rng.normal(size=(1000, 30))
    model = method().fit(X[:120], y[:120])
    plain, learned = (
        KNeighborsClassifier(1).fit(Z[:120], y[:120]).score(Z[120:], y[120:]) for Z in (X, model.transform(X))
    )
    assert learned > plain - 0.02
