from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

from metricstudio import KISSME, QCSML, InputError, compare
from metricstudio.core.progress import Monitor, Progress
from metricstudio.core.trace import LossPoint, Spectrum
from metricstudio.experiment.engine import run_experiment
from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.result import Result, Training
from metricstudio.experiment.spec import Experiment, MethodSpec

RAW = "euclidean:scaling=none"
EVERY_METHOD = [*METHODS, "kissme:hash=itq,bits=16", "euclidean:hash=eigen,rerank=false"]


def test_figures_agree_with_scikit_learn(blobs):
    dataset = blobs(classes=2, each=60)
    result = compare(dataset, RAW, train_size=60, k=3)
    (split,), (run,) = result.splits, result.runs
    X, y = dataset.values, dataset.labels
    predicted = KNeighborsClassifier(3).fit(X[split.train], y[split.train]).predict(X[split.queries])
    distances = cdist(X[split.queries], X[split.train])
    matches = y[split.queries, None] == y[split.train]
    assert run.metrics["error"] == pytest.approx(np.mean(predicted != y[split.queries]))
    assert run.metrics["macro_f1"] == pytest.approx(metrics.f1_score(y[split.queries], predicted, average="macro"))
    assert run.metrics["auc"] == pytest.approx(metrics.roc_auc_score(matches.ravel(), -distances.ravel()))
    assert run.metrics["map"] == pytest.approx(metrics.label_ranking_average_precision_score(matches, -distances))
    assert (run.confusion.matrix(2) == metrics.confusion_matrix(y[split.queries], predicted)).all()
    assert (run.folds[0].neighbours == split.train[distances.argsort()[:, :10]]).all()
    assert all(value.low <= value.mean <= value.high for name, value in run.estimates.items() if name != "bytes")


def test_changing_the_test_rows_changes_no_model(blobs):
    dataset = blobs(parts=(np.arange(120) % 4 == 0).astype(np.int8))
    dataset.values[1::7, 2] = np.nan
    other = replace(dataset, values=dataset.values.copy(), labels=dataset.labels.copy())
    other.values[::4] = other.values[::4] * 50 + 7
    other.labels[::4] = other.labels[::4][::-1]
    probe = np.arange(120)
    for first, second in zip(compare(dataset, EVERY_METHOD).runs, compare(other, EVERY_METHOD).runs, strict=True):
        assert first.failure is None
        np.testing.assert_array_equal(first.metric.embed(dataset, probe), second.metric.embed(dataset, probe))
        assert first.folds[0].threshold == second.folds[0].threshold


def test_shuffled_labels_give_chance(blobs):
    dataset = blobs(each=100)
    np.random.default_rng(0).shuffle(dataset.labels)
    for run in compare(dataset, folds=2).runs:
        assert run.metrics["error"] == pytest.approx(0.75, abs=0.07)
        assert run.metrics["auc"] == pytest.approx(0.5, abs=0.03)
        assert run.verdict is None or run.verdict.outcome == "unclear"


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
def test_one_seed_gives_one_ranking_at_any_scale(blobs, scale):
    dataset = blobs()
    results = [
        compare(data, train_size=80, seed=3) for data in (dataset, replace(dataset, values=dataset.values * scale))
    ]
    for first, second in zip(*(result.runs for result in results), strict=True):
        assert (first.folds[0].neighbours[:, :3] == second.folds[0].neighbours[:, :3]).all()


def test_the_verdict_names_the_gain_and_its_interval(blobs):
    result = compare(
        blobs(classes=8, each=120), ["kissme", RAW, "euclidean:scaling=none,hash=itq,epsilon=0"], train_size=300
    )
    learned, baseline, same = result.runs
    assert baseline.verdict is None
    assert learned.verdict.change.mean == pytest.approx(learned.metrics["error"] - baseline.metrics["error"])
    assert learned.verdict.outcome == "better"
    assert learned.verdict.text.startswith("KISSME lowers error by ")
    assert "no clear difference" in same.verdict.text
    assert same.metrics["recall"] == 1
    assert same.metrics["map"] == pytest.approx(baseline.metrics["map"])


def test_the_validated_threshold_is_nearly_the_best(blobs):
    for run in compare(blobs(classes=8, each=60), [RAW, "kissme", "kissme:bits=64"], train_size=300).runs:
        assert run.metrics["pair_accuracy"] > 1 - run.metrics["eer"] - 0.02


def test_a_hashed_run_is_scored_by_its_own_codes(blobs):
    exact, coarse = compare(blobs(), [RAW, f"{RAW},bits=3,rerank=false"]).runs
    assert set(coarse.folds[0].pair_distances) <= {0, 1, 2, 3}
    assert coarse.metrics["bytes"] < exact.metrics["bytes"]
    assert coarse.metrics["recall"] < 0.6
    assert coarse.metrics["map"] < exact.metrics["map"]


def test_a_failing_method_does_not_stop_the_others(blobs):
    failed, fine = compare(blobs(), [FunctionTransformer(lambda X: 1 / 0), RAW]).runs
    assert "ZeroDivisionError" in failed.failure
    assert fine.failure is None
    assert len(fine.folds) == 5


def test_the_monitor_hears_progress_training_and_each_finished_run(blobs):
    events = []
    compare(blobs(), [QCSML(), KISSME(), "kissme:bits=8"], train_size=90, monitor=Monitor(events.append))
    fractions = [event.fraction for event in events if isinstance(event, Progress)]
    assert fractions == sorted(fractions)
    heard = {(len(event.methods), type(event.event)) for event in events if isinstance(event, Training)}
    assert {(1, LossPoint), (2, Spectrum)} <= heard
    assert [len(event.runs) for event in events if isinstance(event, Result)] == [1, 3]


def test_a_stop_keeps_finished_runs_and_the_next_run_reuses_them(blobs):
    dataset, experiment = blobs(), Experiment(tuple(map(MethodSpec.parse, [RAW, "cosine"])))
    monitor = Monitor(lambda event: isinstance(event, Result) and monitor.cancel())
    stopped = run_experiment(dataset, experiment, monitor)
    assert stopped.stopped
    assert len(stopped.runs) == 1
    resumed = run_experiment(dataset, experiment, earlier=stopped)
    assert resumed.runs[0].folds is stopped.runs[0].folds
    assert len(resumed.runs) == 2
    reseeded = replace(experiment, protocol=replace(experiment.protocol, seed=1))
    assert run_experiment(dataset, reseeded, earlier=stopped).runs[0].folds is not stopped.runs[0].folds


def test_awkward_data_simply_works(blobs):
    dataset = blobs(classes=3, each=4)
    wide = np.hstack([dataset.values, dataset.values, np.ones((12, 30))])
    labels = np.array([3, *dataset.labels[1:]], np.int32)
    dataset = replace(dataset, values=wide, columns=dataset.columns * 7, labels=labels, classes=tuple("wxyz"))
    assert [run.failure for run in compare(dataset, EVERY_METHOD).runs] == [None] * len(EVERY_METHOD)


def test_a_spec_has_one_spelling():
    spec = MethodSpec.parse(" KISSME: bits=32 , scaling=auto")
    assert str(spec) == "kissme:bits=32,hash=hyperplanes"
    assert spec == MethodSpec.parse(str(spec))
    assert spec.title == "KISSME + 32-bit hash"
    assert spec.unhashed == MethodSpec.parse("kissme")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kisme", "Did you mean kissme"),
        ("kissme:bitz=3", "Did you mean bits"),
        ("kissme:bits=2000", "from 1 to 1,024"),
        ("kissme:bits", "option=value"),
        ("kissme:bits=1,bits=2", "twice"),
    ],
)
def test_a_bad_spec_says_what_is_wrong(text, message):
    with pytest.raises(InputError, match=message):
        MethodSpec.parse(text)
