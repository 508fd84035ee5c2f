"""The mini-batch descent that iterative learners share."""

from collections.abc import Callable

import numpy as np

from metricstudio.core import progress
from metricstudio.core.jit import kernel

# (weights, threshold, batch of example numbers) -> the loss's gradients for the weights and the threshold
Gradient = Callable[[np.ndarray, float, np.ndarray], tuple[np.ndarray, float]]

_MOMENTUM = 0.9
_MEMORY = 0.99
_STEPS_BETWEEN_CHECKPOINTS = 16


@kernel
def _step(state: np.ndarray, gradient: np.ndarray, power: float, length: float, step: int) -> float:
    """Update the rows of `state` (values, velocity, average) and return the running mean of |gradient|^2."""
    square = 0.0
    for i in range(len(gradient)):
        square += gradient[i] * gradient[i]
    power += (square - power) * (1 - _MEMORY) / (1 - _MEMORY**step)
    rate = np.float32(length / np.sqrt(power) if power > 0 else 0.0)
    keep, recent = np.float32(_MOMENTUM), np.float32(4 / (step + 3))
    for i in range(len(gradient)):
        state[1, i] = keep * state[1, i] + (np.float32(1) - keep) * gradient[i]
        state[0, i] -= rate * state[1, i]
        state[2, i] += recent * (state[0, i] - state[2, i])
    return power


class Descent:
    """Momentum descent on a matrix and a threshold, which can be paused after any epoch.

    The gradient is divided by its running length, so a step moves the matrix by about `rate` times its starting
    length whatever the scale of the data or the loss. The result is a running average, which needs no schedule.
    """

    def __init__(self, weights: np.ndarray, threshold: float, rate: float, rng: np.random.Generator) -> None:
        self._state = np.array([weights, np.zeros_like(weights), weights], np.float32)
        self._threshold = np.array([[threshold], [0], [threshold]], np.float32)
        self._rate, self._length = rate, float(np.linalg.norm(weights))
        self._powers = 0.0, 0.0
        self.rng, self.steps, self.epochs = rng, 0, 0

    @property
    def weights(self) -> np.ndarray:
        return self._state[2]

    @property
    def threshold(self) -> float:
        return float(self._threshold[2, 0])

    def run_epoch(self, gradient: Gradient, examples: int, batch_size: int) -> None:
        order = self.rng.permutation(examples)
        weights, flat, pull = self._state[0], self._state.reshape(3, -1), np.zeros(1, np.float32)
        for start in range(0, examples, batch_size):
            if self.steps % _STEPS_BETWEEN_CHECKPOINTS == 0:
                progress.checkpoint()
            self.steps += 1
            slope, pull[0] = gradient(weights, self._threshold.item(0), order[start : start + batch_size])
            self._powers = (
                _step(flat, slope.ravel(), self._powers[0], self._rate * self._length, self.steps),
                _step(self._threshold, pull, self._powers[1], self._rate, self.steps),
            )
        self.epochs += 1
