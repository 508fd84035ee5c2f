"""QCSML: a hinge loss on the inner products of projected unit vectors, ranked by their cosine."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from metricstudio.core import progress
from metricstudio.core.jit import kernel
from metricstudio.core.linalg import row_dots, scatter, symmetric_eigen, unit_rows
from metricstudio.core.options import AUTO, option
from metricstudio.core.trace import LossPoint
from metricstudio.evaluation.split import Pairs
from metricstudio.evaluation.verification import best_threshold
from metricstudio.learners.base import ALL, MetricLearner, dimensions, size_axis
from metricstudio.learners.lesson import Lesson
from metricstudio.learners.optimiser import Descent
from metricstudio.learners.pairing import (
    NEIGHBOUR_COUNTS,
    first_pairs,
    neighbour_pairs,
    neighbours_option,
    random_pairs,
    rounds_option,
)
from metricstudio.learners.space import Projection, Settings, space_key
from metricstudio.learners.tuning import Axis, fixed


@kernel
def hinge_gradient(
    U: np.ndarray,
    rows: np.ndarray,
    similar: np.ndarray,
    decay: float,
    W: np.ndarray,
    b: float,
    batch: np.ndarray,
) -> tuple[np.ndarray, float]:
    """The gradients for W and b of mean(max(0, 1 - y (uW . vW - b))) + decay |W|^2 over a batch of pairs (u, v)."""
    inputs = np.empty((2 * len(batch), U.shape[1]), U.dtype)
    for i in range(len(inputs)):
        row = rows[batch[i // 2], i % 2]
        for j in range(U.shape[1]):
            inputs[i, j] = U[row, j]
    outputs = inputs @ W
    used, pull = 0, 0.0
    for i in range(0, len(inputs), 2):
        y = 1.0 if similar[batch[i // 2]] else -1.0
        score = 0.0
        for j in range(W.shape[1]):
            score += outputs[i, j] * outputs[i + 1, j]
        if y * (score - b) < 1:
            # The pair adds -y (u' vW + v' uW). Violated pairs move to the front, and only they are multiplied.
            weight = -y / len(batch)
            for j in range(W.shape[1]):
                outputs[used, j], outputs[used + 1, j] = weight * outputs[i + 1, j], weight * outputs[i, j]
            if used < i:
                for j in range(U.shape[1]):
                    inputs[used, j], inputs[used + 1, j] = inputs[i, j], inputs[i + 1, j]
            used += 2
            pull -= weight
    slope = inputs[:used].T @ outputs[:used] if used else np.zeros_like(W)
    for i in range(W.shape[0]):
        for j in range(W.shape[1]):
            slope[i, j] += 2 * decay * W[i, j]
    return slope, pull


def pair_scores(U: np.ndarray, pairs: Pairs, W: np.ndarray) -> np.ndarray:
    return row_dots(U[pairs.rows[:, 0]] @ W, U[pairs.rows[:, 1]] @ W)


def hinge_loss(U: np.ndarray, pairs: Pairs, W: np.ndarray, b: float) -> tuple[float, float]:
    """The mean hinge loss, and the share of pairs inside the margin."""
    shortfall = 1 - np.where(pairs.similar, 1, -1) * (pair_scores(U, pairs, W) - b)
    return float(np.maximum(shortfall, 0).mean()), float((shortfall > 0).mean())


def _viewpoint(lesson: Lesson, settings: Settings) -> tuple[np.ndarray, float]:
    space = lesson.space(settings)
    return space.origin if settings["lift"] == "none" else (np.zeros(space.rank), settings["lift"])


def _unit_inputs(lesson: Lesson, settings: Settings) -> np.ndarray:
    def compute() -> np.ndarray:
        Z, (origin, height) = lesson.coordinates(settings), _viewpoint(lesson, settings)
        U = np.full((len(Z), Z.shape[1] + 1), height, np.float32)
        np.subtract(Z, origin, out=U[:, :-1])
        return unit_rows(U)

    return lesson.remember(("unit inputs", space_key(settings), settings["lift"]), compute)


def _start(lesson: Lesson, settings: Settings) -> np.ndarray:
    U, rng = _unit_inputs(lesson, settings), lesson.rng()
    size = dimensions(settings, U.shape[1])
    if settings["init"] == "random":
        return np.linalg.qr(rng.standard_normal((U.shape[1], size)))[0]
    sample = U if len(U) <= 5000 else U[rng.choice(len(U), 5000, replace=False)]
    if settings["init"] == "kmeans":
        centres = sample[rng.choice(len(sample), size, replace=len(sample) < size)]
        for _ in range(10):
            members = (sample @ centres.T).argmax(1) == np.arange(size)[:, None]
            centres = unit_rows(members.astype(np.float32) @ sample + 1e-6 * centres)
        return centres.T
    values, vectors = lesson.remember(
        ("moments", space_key(settings), settings["lift"]), lambda: symmetric_eigen(scatter(sample))
    )
    if settings["init"] == "identity":
        return vectors[:, :size]
    return (vectors / np.sqrt(values + 1e-3 * values.mean() + 1e-12))[:, :size]


class _Run:
    def __init__(self, lesson: Lesson, settings: Settings) -> None:
        self.lesson, self.settings = lesson, settings
        self.U, self.pairs = _unit_inputs(lesson, settings), first_pairs(lesson, settings)
        W, sample = _start(lesson, settings).astype(np.float32), self.sample()
        scores = pair_scores(self.U, sample, W)
        spread = max(float(scores.std()), 1e-4 * float(np.abs(scores).mean())) or 1.0
        W /= np.sqrt(spread)
        self.decay = settings["weight_decay"] / (float((W**2).sum()) or 1.0)
        rate = settings["learning_rate"] * np.sqrt(settings["batch_size"] / 128)
        self.descent = Descent(W, -best_threshold(-scores / spread, sample.similar), rate, lesson.rng())

    def sample(self) -> Pairs:
        return self.pairs.select(np.arange(0, len(self.pairs), 1 + len(self.pairs) // 2000))

    def advance(self) -> None:
        done, settings = self.descent.epochs, self.settings
        if done and self.lesson.labels is not None:
            if settings["pairs"] == "random":
                self.pairs = random_pairs(self.lesson, self.descent.rng)
            elif done in [2**round for round in range(1, settings["rounds"])]:
                self.pairs = neighbour_pairs(
                    self.lesson, unit_rows(self.U @ self.descent.weights), settings["neighbours"]
                )
        gradient = partial(hinge_gradient, self.U, self.pairs.rows, self.pairs.similar, self.decay)
        self.descent.run_epoch(gradient, len(self.pairs), settings["batch_size"])


@dataclass(eq=False, repr=False, kw_only=True)
class QCSML(MetricLearner):
    """Quasi cosine similarity metric learning. Its output rows have length 1."""

    n_components: int | str = option(
        AUTO, int, "Dimensions", "How many columns the projection has.", choices=(ALL,), low=2, high=4096
    )
    init: str = option(
        AUTO,
        str,
        "Start",
        "The projection that training starts from. pca: whitened principal axes. kmeans: cluster centres. "
        "random: random axes. identity: principal axes as they are.",
        choices=("pca", "kmeans", "random", "identity"),
    )
    pairs: str = option(
        AUTO,
        str,
        "Pairs",
        "Which pairs to form from labels. neighbours: each sample with those nearest to it. "
        "random: new ones for every epoch.",
        choices=("neighbours", "random"),
    )
    epochs: int | str = option(
        AUTO,
        int,
        "Epochs",
        "Passes over the pairs. auto stops when the validation score no longer rises; 0 keeps the start.",
        low=0,
        high=10_000,
        advanced=True,
    )
    learning_rate: float | str = option(
        AUTO,
        float,
        "Learning rate",
        "How far a batch of 128 pairs moves the projection, as a share of its starting size.",
        low=1e-6,
        high=1,
        advanced=True,
    )
    weight_decay: float | str = option(
        AUTO,
        float,
        "Weight decay",
        "The penalty on the projection's squared size, relative to its start. More resists overfitting.",
        low=0,
        high=100,
        advanced=True,
    )
    batch_size: int = option(
        128,
        int,
        "Batch size",
        "Pairs in each step. 1 is the paper's algorithm, and much slower.",
        low=1,
        high=65_536,
        advanced=True,
    )
    lift: float | str = option(
        AUTO,
        float,
        "Lift",
        "Centres the data and appends a constant of this size, in units of its spread, so that a sample's length "
        "is not lost to the cosine. none measures angles from the features' own zero, as the paper does.",
        choices=("none",),
        low=0,
        high=100,
        advanced=True,
    )
    neighbours: int | str = neighbours_option()
    rounds: int | str = rounds_option()

    _plain: ClassVar = {"epochs": 0, "init": "identity", "lift": 20.0, "n_components": ALL}
    _tuning_order: ClassVar = (
        "pairs",
        "lift",
        "scaling",
        "kernel_width",
        "init",
        "learning_rate",
        "weight_decay",
        "n_components",
        "epochs",
    )

    def _axes(self, lesson: Lesson, settings: Settings) -> dict[str, Axis]:
        axes = {
            "n_components": size_axis(lesson, settings, 64),
            "init": Axis(["identity", "pca"], "identity", ordered=False),
            "pairs": Axis(["neighbours", "random"], "random", ordered=False),
            "epochs": Axis([1, 2, 4, 8, 16], 4),
            "learning_rate": Axis([0.003, 0.01, 0.03, 0.1], 0.03),
            "weight_decay": Axis([0.001, 0.01, 0.1], 0.01),
            "lift": Axis(["none", 1.0], "none", ordered=False),
            "neighbours": fixed(NEIGHBOUR_COUNTS[2]),
            "rounds": fixed(1),
        }
        if lesson.pairs is not None:
            axes["pairs"] = fixed("random")
        return axes

    def _learn(self, lesson: Lesson, settings: Settings, show: bool = False) -> Projection:
        if settings["epochs"] == 0:
            W = _start(lesson, settings)
        else:
            run = _Run(lesson, settings)
            for _ in range(settings["epochs"]):
                run.advance()
                if show:
                    loss, violated = hinge_loss(
                        run.U, run.sample(), run.descent.weights, run.descent.threshold
                    )
                    progress.emit(LossPoint("Final fit", run.descent.steps, loss, None, violated))
            W = run.descent.weights
        values, vectors = symmetric_eigen(scatter(W))
        W = W @ vectors
        origin, height = _viewpoint(lesson, settings)
        return Projection(W[:-1], height * W[-1] - origin @ W[:-1], True, np.maximum(values, 0))

    def _learn_kept(self, lesson: Lesson, settings: Settings) -> Projection:
        return self._learn(lesson, settings, True)
