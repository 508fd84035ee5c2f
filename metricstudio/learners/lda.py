"""Fisher's linear discriminants, through scikit-learn."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from metricstudio.core import progress
from metricstudio.core.options import AUTO, option
from metricstudio.learners.base import ALL, dimensions
from metricstudio.learners.lesson import Lesson
from metricstudio.learners.rival import Rival, paired_rows
from metricstudio.learners.space import Projection, Settings
from metricstudio.learners.tuning import Axis

_RIDGE = 1e-9  # of the mean variance: keeps the scatter invertible when every class is one repeated row


@dataclass
class _ShrunkCovariance(BaseEstimator):
    """Gives scikit-learn each class's covariance, which is also where a long fit can be stopped."""

    shrinkage: float

    def fit(self, X: np.ndarray) -> Self:
        progress.checkpoint()
        centred = X - X.mean(0)
        self.covariance_ = centred.T @ centred * ((1 - self.shrinkage) / len(X))
        sphere = self.shrinkage * np.vdot(centred, centred) / len(X) + _RIDGE
        self.covariance_.flat[:: X.shape[1] + 1] += sphere / X.shape[1]
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class LDA(Rival):
    """The directions that best part the class means, scaled to unit variance within the classes."""

    n_components: int | str = option(
        ALL,
        int,
        "Dimensions",
        "How many discriminants to keep. There is at most one fewer than there are classes.",
        choices=(ALL,),
        low=1,
        high=4096,
    )
    shrinkage: float | str = option(
        AUTO,
        float,
        "Shrinkage",
        "Moves the covariance within classes towards a sphere. Few samples or many features need more.",
        low=0,
        high=0.99,
    )

    _needs_labels: ClassVar = True
    _tuning_order: ClassVar = ("kernel_width", "shrinkage")

    def _rank(self, width: int) -> int:
        return max(256, 0 if isinstance(self.n_components, str) else self.n_components)

    def _axes(self, lesson: Lesson, settings: Settings) -> dict[str, Axis]:
        return {"shrinkage": Axis([0.001, 0.03, 0.2, 0.5, 0.8], 0.03)}

    def _learn(self, lesson: Lesson, settings: Settings) -> Projection:
        assert lesson.labels is not None
        rows = paired_rows(lesson.labels)
        Z, labels = lesson.coordinates(settings)[rows].astype(np.float64), lesson.labels[rows]
        classes = len(np.unique(labels))
        if classes < 2:
            return Projection(np.eye(Z.shape[1], dimensions(settings, Z.shape[1])))
        model = LinearDiscriminantAnalysis("eigen", covariance_estimator=_ShrunkCovariance(settings["shrinkage"]))
        with np.errstate(invalid="ignore"):  # equal class means explain 0 / 0 of the variance
            model.fit(Z, labels)
        return Projection(model.scalings_[:, : dimensions(settings, classes - 1)])
