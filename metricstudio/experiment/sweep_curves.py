"""Finds the sweeps among any runs: those that differ in one option only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from metricstudio.core.options import Value
from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.result import Run
from metricstudio.experiment.spec import MethodSpec, index_options, learner_options, search_options


@dataclass(frozen=True)
class SweepCurve:
    method: MethodSpec  # without the option that varies
    values: tuple[Value, ...]  # numbers ascending, then names
    runs: tuple[Run, ...]


def value_order(value: Value) -> tuple[bool, float | str]:
    return (False, value) if is_number(value) and not isinstance(value, str | None) else (True, str(value))


def is_number(value: Value) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def sweep_curves(runs: Sequence[Run], k: int = 1) -> dict[str, list[SweepCurve]]:
    """By option, the latest sweep first. `k` is the protocol's. Exact search is no value of an index option."""
    runs = [run for run in runs if run.failure is None]
    of_index, searching = index_options(), search_options()
    declared = {
        name: (learner_options(name) if name in METHODS else {}) | searching
        for name in {run.method.name for run in runs}
    }
    found = {}
    for option in dict.fromkeys(key for run in runs for key, _ in run.method.options):
        groups: dict[MethodSpec, dict[Value, Run]] = {}
        for run in runs:
            method, known = run.method, declared[run.method.name]
            if option in known and (method.approximate or option not in of_index):
                rest = replace(method, options=tuple(item for item in method.options if item[0] != option))
                value = dict(method.options).get(option, k if option == "k" else known[option].default)
                groups.setdefault(rest, {})[value] = run
        curves = [
            SweepCurve(rest, values := tuple(sorted(points, key=value_order)), tuple(points[value] for value in values))
            for rest, points in groups.items()
            if len(points) > 1
        ]
        if curves:
            found[option] = curves
    places = {run: place for place, run in enumerate(runs)}

    def interest(option: str) -> tuple[int, int]:
        return max((places[run], len(curve.runs)) for curve in found[option] for run in curve.runs)

    return {option: found[option] for option in sorted(found, key=interest, reverse=True)}
