"""The one function that runs an experiment, for the window, the command line and Python alike."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from metricstudio.core import progress
from metricstudio.core.errors import Cancelled, InputError
from metricstudio.core.trace import TraceEvent
from metricstudio.data.dataset import Dataset
from metricstudio.experiment.embedding import Embedding
from metricstudio.experiment.fitted import FittedMetric, make_learner
from metricstudio.experiment.protocols import Plan, make_plan, make_splits
from metricstudio.experiment.registry import BASELINES, METHODS
from metricstudio.experiment.result import Fold, Result, Run, Training
from metricstudio.experiment.spec import Experiment, MethodSpec
from metricstudio.experiment.trial import Trial
from metricstudio.experiment.verdict import Jury
from metricstudio.features.encode import fit_encoders

_log = logging.getLogger(__name__)


def run_experiment(
    dataset: Dataset,
    experiment: Experiment,
    monitor: progress.Monitor | None = None,
    earlier: Result | None = None,
) -> Result:
    """Run every method on the same splits.

    A method that fails becomes a Run with a `failure`. A stop returns the finished runs. Runs of `earlier` are
    reused if it has the same data, protocol and features.
    """
    if not experiment.methods:
        raise InputError("Add at least one method.")
    if dataset.values is None and dataset.images is None:
        raise InputError(f"The data of {dataset.name} is not at hand. Locate it first.")
    with progress.monitored(monitor):
        finished: dict[MethodSpec, Run] = {}
        if (
            earlier
            and earlier.dataset is dataset
            and replace(earlier.experiment, methods=experiment.methods) == experiment
        ):
            plan = make_plan(dataset, experiment.protocol)
            result = replace(earlier, experiment=experiment, runs=(), stopped=False)
            finished = {run.method: run for run in earlier.runs if run.failure is None}
        else:
            with progress.part(0, 0.02, "Splitting the data"):
                made = make_splits(dataset, experiment.protocol)
            plan, result = (
                made.plan,
                Result(dataset, experiment, made.plan.description, made.splits, (), made.notes),
            )
        engine = _Engine(result, plan, Jury(dataset, result.splits), finished)
        try:
            engine.run()
        except Cancelled:
            return replace(engine.so_far(), stopped=True)
        return engine.so_far()


@dataclass
class _Engine:
    base: Result
    plan: Plan
    jury: Jury
    finished: dict[MethodSpec, Run]
    encoders: list[Any] = field(default_factory=list)

    def so_far(self) -> Result:
        methods = self.base.experiment.methods
        runs = [
            replace(self.finished[method], method=method) for method in methods if method in self.finished
        ]
        return replace(self.base, runs=self.jury.with_verdicts(runs))

    def run(self) -> None:
        families: dict[MethodSpec, list[MethodSpec]] = {}
        for method in dict.fromkeys(self.base.experiment.methods):
            if method not in self.finished:
                families.setdefault(method.unhashed, []).append(method)
        if not families:
            return
        prepared = 0.03 if self.base.dataset.images is None else 0.2
        with progress.part(0.02, prepared, "Preparing features"):
            self._fit_encoders()
        efforts = [_effort(learner) + len(methods) for learner, methods in families.items()]
        with progress.part(prepared, 1):
            for (start, end), methods in zip(_stretches(efforts), families.values(), strict=True):
                with progress.part(start, end):
                    self.finished |= {run.method: run for run in self._run_family(methods)}
                progress.emit(self.so_far())

    def _fit_encoders(self) -> None:
        base, experiment = self.base, self.base.experiment
        self.encoders += fit_encoders(
            base.dataset, base.splits, experiment.features, experiment.protocol.seed
        )
        if (note := getattr(self.encoders[0], "description", None)) and note not in base.notes:
            self.base = replace(base, notes=(*base.notes, note))

    def _run_family(self, methods: list[MethodSpec]) -> list[Run]:
        """Methods that differ only in their index share each fit."""
        dataset, protocol, splits = self.base.dataset, self.base.experiment.protocol, self.base.splits
        folds: dict[MethodSpec, list[Fold]] = {method: [] for method in methods}
        failures: dict[MethodSpec, str] = {}
        metric, learner, listener = None, methods[0].unhashed, progress.current_listener()

        def tell(number: int, event: TraceEvent) -> None:
            listener(Training(tuple(methods), number, event))

        for number, split in enumerate(splits):
            alive = [method for method in methods if method not in failures]
            encoder = (
                learner.transformer if isinstance(learner.transformer, Embedding) else self.encoders[number]
            )
            where = f", split {number + 1} of {len(splits)}" if len(splits) > 1 else ""
            training, *judging = _stretches([_effort(learner)] + [1] * len(alive))
            with progress.part(number / len(splits), (number + 1) / len(splits)):
                try:
                    estimator = make_learner(learner, protocol, self.plan.goal)
                    trial = Trial(dataset, protocol, split, encoder, estimator, len(splits) == 1)
                    with (
                        progress.part(*training, learner.title + where),
                        progress.intercepted(partial(tell, number)),
                    ):
                        trial.train()
                except Exception as error:
                    return [Run(method, failure=_explain(error)) for method in methods]
                metric = metric or FittedMetric(trial.encoder, trial.learner)
                for method, stretch in zip(alive, judging, strict=True):
                    try:
                        with progress.part(*stretch, f"Testing {method.title}{where}"):
                            folds[method].append(trial.judge(method))
                    except Exception as error:
                        failures[method] = _explain(error)
        return [
            Run(method, failure=failures[method])
            if method in failures
            else self.jury.conclude(method, folds[method], metric)
            for method in methods
        ]


def _effort(method: MethodSpec) -> float:
    """Training's rough cost, in units of testing one index, so that the time left is about right."""
    if method.name in METHODS and METHODS[method.name].group == BASELINES:
        return 0.7
    return 3 if method.name == "kissme" else 8


def _stretches(efforts: list[float] | list[int]) -> Iterator[tuple[float, float]]:
    done, total = 0.0, sum(efforts)
    for effort in efforts:
        yield done / total, (done + effort) / total
        done += effort


def _explain(error: Exception) -> str:
    _log.debug("A method failed", exc_info=error)
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this method on this data."
    return f"{type(error).__name__}: {error}"
