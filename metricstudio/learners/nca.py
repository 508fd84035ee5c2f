"""NCA, through scikit-learn: the most rows whose randomly picked near neighbour is of their own class."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import psutil
from scipy.special import softmax
from sklearn.neighbors import NeighborhoodComponentsAnalysis

from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.core.linalg import row_dots
from metricstudio.core.options import AUTO, option
from metricstudio.core.trace import LossPoint
from metricstudio.learners.base import ALL, dimensions, size_axis
from metricstudio.learners.lesson import Lesson
from metricstudio.learners.rival import Rival, factor_projection, paired_rows
from metricstudio.learners.space import Projection, Settings
from metricstudio.learners.tuning import Axis, fixed
from metricstudio.learners.validation import sample_rows

_USUAL_ROWS = 2000
_BYTES_A_PAIR = 41  # five matrices of doubles and a mask, each rows x rows
_WATCHED_ROWS = 300
_START = 0.5  # the first median squared distance to the nearest row: the softmax must not saturate


def _distances(Z: np.ndarray) -> np.ndarray:
    """Squared, from evenly spaced rows to all the others."""
    watched = _watched(len(Z))
    lengths = row_dots(Z, Z)
    distances = lengths[watched, None] + lengths - 2 * Z[watched] @ Z.T
    distances[np.arange(len(watched)), watched] = np.inf
    return distances


def _watched(count: int) -> np.ndarray:
    return np.arange(0, count, -(-count // _WATCHED_ROWS))


def expected_error(Z: np.ndarray, labels: np.ndarray) -> float:
    """NCA's loss: how often a neighbour picked with odds exp(-squared distance) is of another class."""
    others = labels[_watched(len(Z)), None] != labels
    return float((softmax(-_distances(Z), axis=1) * others).sum(1).mean())


@dataclass(eq=False, repr=False, kw_only=True)
class NCA(Rival):
    """Neighbourhood components analysis (Goldberger, Roweis, Hinton and Salakhutdinov, 2004)."""

    n_components: int | str = option(
        AUTO, int, "Dimensions", "The most columns that the output may have.", choices=(ALL,), low=1, high=4096
    )
    rows: int | str = option(
        AUTO,
        int,
        "Training rows",
        f"NCA compares every row with every other, so auto draws at most {_USUAL_ROWS:,} of them. "
        "Time and memory grow with the square.",
        choices=(ALL,),
        low=4,
    )
    iterations: int = option(
        15, int, "Iterations", "At most this many of L-BFGS. More can overfit.", low=1, high=10_000, advanced=True
    )

    _needs_labels: ClassVar = True
    _tuning_order: ClassVar = ("kernel_width",)

    def _axes(self, lesson: Lesson, settings: Settings) -> dict[str, Axis]:
        rows = ALL if len(lesson.rows) <= _USUAL_ROWS else _USUAL_ROWS
        _check_memory(_row_count(lesson, rows if settings["rows"] == AUTO else settings["rows"]))
        return {"n_components": fixed(size_axis(lesson, settings, 64).start), "rows": fixed(rows)}

    def _tuning_rows(self, width: int) -> int:
        return 600

    def _learn(self, lesson: Lesson, settings: Settings, show: bool = False) -> Projection:
        assert lesson.labels is not None
        rows = sample_rows(lesson.labels, _row_count(lesson, settings["rows"]), lesson.rng())
        rows = rows[paired_rows(lesson.labels[rows])]
        Z, labels = lesson.coordinates(settings)[rows].astype(np.float64), lesson.labels[rows]
        start = np.eye(dimensions(settings, Z.shape[1]), Z.shape[1])
        if len(np.unique(labels)) < 2:
            return Projection(start.T)
        nearest = _distances(Z @ start.T).min(1)
        Z /= np.sqrt(np.median(nearest[nearest > 1e-9]) / _START) if nearest.max() > 1e-9 else 1.0

        def report(flat: np.ndarray, done: int) -> None:
            progress.checkpoint()
            if show:
                progress.emit(LossPoint("Final fit", done, expected_error(Z @ flat.reshape(start.shape).T, labels)))
                progress.report(done / settings["iterations"])

        report(start, 0)
        model = NeighborhoodComponentsAnalysis(init=start, max_iter=settings["iterations"], callback=report)
        return factor_projection(model.fit(Z, labels).components_.T)

    def _learn_final(self, lesson: Lesson, settings: Settings) -> Projection:
        return self._learn(lesson, settings, show=True)


def _row_count(lesson: Lesson, rows: int | str) -> int:
    return len(lesson.rows) if isinstance(rows, str) else min(rows, len(lesson.rows))


def _check_memory(rows: int) -> None:
    needed = _BYTES_A_PAIR * rows**2
    if rows > _USUAL_ROWS and needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"NCA compares every row with every other. For {rows:,} rows that takes about {needed / 1e9:,.1f} GB "
            f"of memory, and {free / 1e9:,.1f} GB is free. Lower its rows option, or use LMNN."
        )
