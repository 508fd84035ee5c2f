"""Chooses the options left at "auto": a walk along one option at a time that moves only for a clear gain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metricstudio.core import progress
from metricstudio.core.options import format_value
from metricstudio.core.trace import Candidate
from metricstudio.learners.lesson import Lesson
from metricstudio.learners.space import Projection, Settings
from metricstudio.learners.validation import Validation

# Gains needed, in standard errors of the paired difference: to take a step, and to leave the plain metric.
_STEP_EVIDENCE = 0.25
_LEARNING_EVIDENCE = 0.75
_LEAST_GAIN = 1e-4


@dataclass(frozen=True)
class Axis:
    """The values to try for one option. Ordered ones are climbed from `start`; the rest are all tried."""

    values: Sequence[Any]
    start: Any
    ordered: bool = True
    needs: tuple[str, Any] | None = None  # another option's value, without which this one has no effect


def fixed(value: Any) -> Axis:
    return Axis([value], value)


class Tuner:
    def __init__(
        self,
        learn: Callable[[Lesson, Settings], Projection],
        validation: Validation,
        axes: Mapping[str, Axis],
        settings: Settings,
    ) -> None:
        self.learn, self.validation, self.axes = learn, validation, axes
        self.current = self.best = dict(settings)  # where the walk stands, and what would be kept now
        self._plain: Settings | None = None
        self._scores: dict[tuple[Any, ...], np.ndarray] = {}

    def _key(self, settings: Settings) -> tuple[Any, ...]:
        return tuple((name, settings[name]) for name in self.axes if self._applies(name, settings))

    def _applies(self, name: str, settings: Settings) -> bool:
        needs = self.axes[name].needs
        return len(self.axes[name].values) > 1 and (needs is None or settings[needs[0]] == needs[1])

    def scores(self, settings: Settings) -> np.ndarray:
        key = self._key(settings)
        if key not in self._scores:
            self._scores[key] = self.validation.scores(self.validation.margins(self.learn, settings))
        return self._scores[key]

    def _beats(self, settings: Settings, rival: Settings, evidence: float) -> bool:
        gains = self.scores(settings) - self.scores(rival)
        return bool(gains.mean() > evidence * gains.std() * np.sqrt(self.validation.repeats / len(gains)) + _LEAST_GAIN)

    def move(self, changes: Settings, *, force: bool = False, label: str = "") -> bool:
        """Try the current settings with `changes`, and go there if they are better."""
        settings = {**self.current, **changes}
        new = self._key(settings) not in self._scores
        moved = force or self._beats(settings, self.current, _STEP_EVIDENCE)
        kept = moved and (self._plain is None or self._beats(settings, self._plain, _LEARNING_EVIDENCE))
        if moved:
            self.current = settings
        if kept:
            self.best = settings
        if new or kept:
            label = label or ", ".join(f"{name}={format_value(value)}" for name, value in changes.items())
            progress.emit(Candidate(label, float(self.scores(settings).mean()), self.validation.measure, kept))
        return moved

    def hold_as_plain(self) -> None:
        """Keep the current settings unless later ones clearly beat them."""
        self._plain = self.current

    def explore(self, name: str) -> bool:
        """Improve one option. Returns whether it changed."""
        if name not in self.axes or not self._applies(name, self.current):
            return False
        axis, before = self.axes[name], self.current[name]
        if not axis.ordered:
            for value in axis.values:
                self.move({name: value})
            return self.current[name] != before
        origin = axis.values.index(before)
        for values in (axis.values[origin + 1 :], axis.values[:origin][::-1]):
            last = self.current
            for value in values:
                settings = {**self.current, name: value}
                # A slope too gentle for one step may add up to a clear gain over several.
                if not self.move({name: value}) and not self._beats(settings, last, 0):
                    break
                last = settings
            if self.current[name] != before:
                return True
        return False

    def sweep(self, order: Sequence[str | Settings]) -> None:
        """Explore each option that is named, and try each set of values that work only together."""
        for done, entry in enumerate(order):
            with progress.part(done / len(order), (done + 1) / len(order)):
                if isinstance(entry, str):
                    self.explore(entry)
                else:
                    self.move({name: value for name, value in entry.items() if self._offers(name, value)})

    def _offers(self, name: str, value: Any) -> bool:
        return name in self.axes and value in self.axes[name].values
