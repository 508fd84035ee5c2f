"""Do the arrays of a file agree with each other? Asked before any view or kernel gets them."""

from typing import Any

import numpy as np

from metricstudio.core.errors import InputError
from metricstudio.data.dataset import Dataset
from metricstudio.evaluation.split import Split
from metricstudio.experiment.embedding import Embedding
from metricstudio.experiment.figures import FIGURES
from metricstudio.experiment.fitted import FittedMetric, embed
from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.result import Curve, Fold, Result, Run
from metricstudio.experiment.spec import MethodSpec
from metricstudio.experiment.sweep import varied
from metricstudio.storage.archive import require

Shape = tuple[int | None, ...]


def check_array(array: Any, shape: Shape, kinds: str, what: str) -> None:
    """None in `shape` is any length; `kinds` are NumPy's letters for the allowed types."""
    fits = isinstance(array, np.ndarray) and array.ndim == len(shape) and array.dtype.kind in kinds
    require(
        fits and all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)),
        f"its {what} have the wrong shape or type",
    )


def check_indices(array: Any, shape: Shape, low: int, end: int, what: str) -> None:
    check_array(array, shape, "iu", what)
    require(not array.size or low <= array.min() <= array.max() < end, f"its {what} are out of range")


def check_method(method: MethodSpec) -> None:
    require(method.name in METHODS or isinstance(method.transformer, Embedding), "it names an unknown method")
    varied(method, {})


def check_metric(metric: FittedMetric) -> int:
    """Send a row through the learner, and return the width of its output."""
    width = metric.learner.n_features_in_
    check_array(metric.learner.feature_map_.factor_, (width,), "f", "scaling factors")
    names = metric.encoder.names_
    require(names is None or len(names) == width, "its columns do not fit its metric")
    try:
        with np.errstate(all="ignore"):
            output = embed(metric.learner, np.zeros((1, width)))
    except InputError:  # a kernel map may refuse this particular row
        output = np.zeros((1, len(metric.learner.get_feature_names_out())))
    require(np.isfinite(output).all(), "its metric is not finite")
    return output.shape[1]


def check_result(result: Result) -> None:
    _check_dataset(result.dataset)
    require(result.splits, "it has no splits")
    for split in result.splits:
        _check_split(split, len(result.dataset))
        check_array(split.units, (len(split.queries) or len(split.pairs),), "iu", "splits")
    for method in result.experiment.methods:
        check_method(method)
    for run in result.runs:
        check_method(run.method)
        if run.failure is None:
            _check_run(run, result)


def _check_dataset(dataset: Dataset) -> None:
    check_indices(dataset.labels, (None,), -1, len(dataset.classes), "labels")
    require(dataset.values is None and dataset.images is None, "it claims to hold the data")
    for column in (dataset.ids, dataset.groups, dataset.cameras, dataset.parts):
        if column is not None:
            check_array(column, (len(dataset),), "iufU", "row details")
    if dataset.pairs is not None:
        _check_pairs(dataset.pairs, len(dataset))


def _check_pairs(pairs: Any, count: int) -> None:
    check_array(pairs.similar, (None,), "b", "pairs")
    check_indices(pairs.rows, (len(pairs.similar), 2), 0, count, "pairs")


def _check_split(split: Split, count: int) -> None:
    for rows in (split.train, split.queries, split.gallery):
        check_indices(rows, (None,), 0, count, "splits")
    for pairs in (split.pairs, split.train_pairs):
        if pairs is not None:
            _check_pairs(pairs, count)
    if split.validation is not None:
        _check_split(split.validation, count)


def _check_run(run: Run, result: Result) -> None:
    classes = len(result.dataset.classes)
    require(len(run.folds) == len(result.splits), "a run does not cover the splits")
    require("error" in run.estimates and run.estimates.keys() <= FIGURES.keys(), "a run has unknown figures")
    require({"fit", "query", "per_query"} <= run.seconds.keys() and "roc" in run.curves, "a run is incomplete")
    _check_curves(run.curves)
    for fold, split in zip(run.folds, result.splits, strict=True):
        _check_fold(fold, split, len(result.dataset), classes)
    if run.confusion is not None:
        check_array(run.confusion.counts, (None,), "iu", "confusion counts")
        for labels in (run.confusion.true, run.confusion.predicted):
            check_indices(labels, run.confusion.counts.shape, 0, classes, "confusion classes")
    if run.metric is not None:
        check_metric(run.metric)


def _check_fold(fold: Fold, split: Split, rows: int, classes: int) -> None:
    for distances, neighbours in filter(None, [(fold.distances, fold.neighbours), fold.hamming]):
        check_indices(neighbours, (len(split.queries), None), -1, rows, "neighbours")
        check_array(distances, neighbours.shape, "iuf", "distances")
    check_indices(fold.predicted, (len(split.queries),), -2, classes, "predictions")
    check_array(fold.pair_distances, (len(split.pairs),), "iuf", "pair distances")
    _check_curves(fold.curves)


def _check_curves(curves: dict[str, Curve]) -> None:
    for curve in curves.values():
        check_array(curve.x, (None,), "iuf", "curves")
        for values in (curve.y, curve.low, curve.high):
            if values is not None:
                check_array(values, curve.x.shape, "iuf", "curves")
