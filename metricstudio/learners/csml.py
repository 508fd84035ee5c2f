"""CSML: raises the cosine of similar pairs after a projection, and lowers that of dissimilar ones."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metricstudio.core.jit import kernel
from metricstudio.core.linalg import row_dots, unit_rows
from metricstudio.evaluation.split import Pairs
from metricstudio.learners.iterative import Objective
from metricstudio.learners.lesson import Lesson
from metricstudio.learners.qcsml import QCSML, HingeObjective
from metricstudio.learners.rival import Rival, settled
from metricstudio.learners.space import Settings
from metricstudio.learners.tuning import Axis, fixed

_TINY = 1e-12  # the squared length below which an output has no direction


@kernel
def cosine_gradient(inputs: np.ndarray, signs: np.ndarray, W: np.ndarray) -> np.ndarray:
    """The gradient of -sum(signs cos(uW, vW)), where u and v alternate in `inputs`.

    For a = uW and c = vW, the cosine's slope in a is c / |a||c| - cos a / |a|^2, and likewise in c.
    """
    outputs = inputs @ W
    for i in range(len(signs)):
        left, right = outputs[2 * i], outputs[2 * i + 1]
        inner = left_square = right_square = W.dtype.type(0)
        for j in range(len(left)):
            inner += left[j] * right[j]
            left_square += left[j] * left[j]
            right_square += right[j] * right[j]
        if min(left_square, right_square) < _TINY:
            across = along_left = along_right = W.dtype.type(0)
        else:
            across = W.dtype.type(-signs[i] / np.sqrt(left_square * right_square))
            along_left, along_right = across * inner / left_square, across * inner / right_square
        for j in range(len(left)):
            a, c = left[j], right[j]
            left[j], right[j] = across * c - along_left * a, across * a - along_right * c
    return inputs.T @ outputs


class CosineObjective(HingeObjective):
    """Half the mean cosine of dissimilar pairs less that of similar ones, on QCSML's inputs and from its start."""

    def calibrate(self, W: np.ndarray, pairs: Pairs) -> tuple[np.ndarray, float]:
        self.first = W / np.linalg.norm(W)
        return self.first, 0.0

    def first_pairs(self) -> Pairs:
        pairs = super().first_pairs()
        # The published alpha = |S| / |D|: both kinds weigh the same. Mined pairs are always half of each.
        share = float(pairs.similar.mean())
        self._signs = np.array([-0.5 / (1 - share), 0.5 / share])
        return pairs

    def loss(self, pairs: Pairs, W: np.ndarray, b: float) -> tuple[float, None]:  # type: ignore[override]
        cosines = row_dots(*(unit_rows(self.U[side] @ W) for side in pairs.rows.T))
        return -float(np.mean(self._signs[pairs.similar.astype(int)] * cosines)), None

    def gradient(
        self, pairs: Pairs, decay: float, W: np.ndarray, b: float, batch: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The decay draws W towards its start: the cosine does not depend on W's size."""
        inputs = self.U.take(pairs.rows.take(batch, axis=0).ravel(), axis=0)
        slope = cosine_gradient(inputs, self._signs.take(pairs.similar[batch]) / len(batch), W)
        return slope + 2 * decay * (W - self.first), 0.0


@dataclass(eq=False, repr=False, kw_only=True)
class CSML(Rival, QCSML):
    """Cosine similarity metric learning (Nguyen and Bai, 2010), with QCSML's options. Its rows have length 1."""

    _plain: ClassVar = {}

    def _order(self) -> list[str | Settings]:
        return ["kernel_width", "weight_decay", "pairs", {"pairs": "random", "init": "pca"}, "weight_decay"]

    def _axes(self, lesson: Lesson, settings: Settings) -> dict[str, Axis]:
        axes = super()._axes(lesson, settings)
        return settled(axes, "neighbours", "rounds", "n_components", "steps") | {
            "lift": fixed(1.0),
            "learning_rate": fixed(0.03),
            "weight_decay": Axis([0.03, 0.3, 1.0, 5.0], 1.0),
        }

    def _objective(self, lesson: Lesson, settings: Settings) -> Objective:
        return CosineObjective(lesson, settings)
