"""LDML: logistic regression of whether a pair is similar on its squared distance."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from metricstudio.core.linalg import row_dots
from metricstudio.evaluation.split import Pairs
from metricstudio.evaluation.verification import best_threshold
from metricstudio.learners.iterative import IterativeLearner, Objective
from metricstudio.learners.lesson import Lesson
from metricstudio.learners.rival import Rival, settled, squared_distances
from metricstudio.learners.space import Settings
from metricstudio.learners.tuning import Axis


class LogisticObjective(Objective):
    """The negative log-likelihood of the pairs, where P(similar) = sigmoid(b - d) for the squared distance d."""

    def __init__(self, lesson: Lesson, settings: Settings) -> None:
        super().__init__(lesson, settings)
        self.Z = lesson.coordinates(settings)

    def calibrate(self, W: np.ndarray, pairs: Pairs) -> tuple[np.ndarray, float]:
        # The sigmoid bends over a range of about 1.
        distances = squared_distances(self.Z, pairs.rows, W)[:, 0]
        spread = max(float(distances.std()), 1e-2 * float(distances.mean())) or 1.0
        return W / spread**0.5, best_threshold(distances / spread, pairs.similar)

    def loss(self, pairs: Pairs, W: np.ndarray, b: float) -> tuple[float, float]:
        odds = np.where(pairs.similar, 1, -1) * (b - squared_distances(self.Z, pairs.rows, W)[:, 0])
        return float(np.logaddexp(0, -odds).mean()), float((odds < 0).mean())

    def gradient(
        self, pairs: Pairs, decay: float, W: np.ndarray, b: float, batch: np.ndarray
    ) -> tuple[np.ndarray, float]:
        left, right = self.Z.take(pairs.rows.take(batch, axis=0).T, axis=0)
        differences = left - right
        outputs = differences @ W
        residuals = (pairs.similar[batch] - expit(b - row_dots(outputs, outputs))) / len(batch)
        outputs *= 2 * residuals[:, None]
        return differences.T @ outputs + 2 * decay * W, -float(residuals.sum())


@dataclass(eq=False, repr=False, kw_only=True)
class LDML(Rival, IterativeLearner):
    """Logistic discriminant metric learning (Guillaumin, Verbeek and Schmid, 2009), on a factor of the metric."""

    _tuning_order: ClassVar = ("pairs", "kernel_width", "learning_rate")

    def _axes(self, lesson: Lesson, settings: Settings) -> dict[str, Axis]:
        axes = settled(super()._axes(lesson, settings), "neighbours", "rounds", "n_components", "weight_decay", "steps")
        return axes | {"learning_rate": Axis([0.003, 0.01, 0.03, 0.1], 0.01)}

    def _objective(self, lesson: Lesson, settings: Settings) -> Objective:
        return LogisticObjective(lesson, settings)
