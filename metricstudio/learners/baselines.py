"""Metrics that use labels only to choose their options."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metricstudio.core.options import AUTO, option
from metricstudio.learners.base import ALL, MetricLearner, dimensions, plain_tuning_rows, size_axis
from metricstudio.learners.lesson import Lesson
from metricstudio.learners.space import Projection, Settings
from metricstudio.learners.tuning import Axis, fixed


@dataclass(eq=False, repr=False, kw_only=True)
class Euclidean(MetricLearner):
    """Straight-line distance between the scaled rows."""

    def _tuning_rows(self, width: int) -> int:
        return plain_tuning_rows(width)

    def _learn(self, lesson: Lesson, settings: Settings) -> Projection:
        return Projection()


@dataclass(eq=False, repr=False, kw_only=True)
class Cosine(Euclidean):
    """Rows of unit length, whose distance is sqrt(2 - 2 cos)."""

    def _learn(self, lesson: Lesson, settings: Settings) -> Projection:
        return Projection(normalise=True)


def _whitening(variances: np.ndarray) -> Projection:
    return Projection(np.diag(variances**-0.5))


@dataclass(eq=False, repr=False, kw_only=True)
class InverseCovariance(Euclidean):
    """The Mahalanobis distance of the training rows' covariance, or of its pseudo-inverse."""

    def _rank(self, width: int) -> int:
        return width

    def _axes(self, lesson: Lesson, settings: Settings) -> dict[str, Axis]:
        # This distance does not depend on the columns' scales, and equal ones lose the fewest digits.
        return {"scaling": fixed("standard")} if self.kernel == "none" else {}

    def _learn(self, lesson: Lesson, settings: Settings) -> Projection:
        return _whitening(lesson.space(settings).variances)


@dataclass(eq=False, repr=False, kw_only=True)
class PCAWhitening(Euclidean):
    """The leading principal components, each with unit variance."""

    n_components: int | str = option(
        AUTO, int, "Dimensions", "How many principal components to keep.", choices=(ALL,), low=1, high=4096
    )

    _tuning_order: ClassVar = ("scaling", "n_components", "kernel_width", "scaling", "n_components")

    def _axes(self, lesson: Lesson, settings: Settings) -> dict[str, Axis]:
        return {"n_components": size_axis(lesson, settings, min(32, lesson.spaces.X.shape[1] // 3))}

    def _learn(self, lesson: Lesson, settings: Settings) -> Projection:
        space = lesson.space(settings)
        return _whitening(space.variances[: dimensions(settings, space.rank)])
