"""A Result as plain data and as text."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from metricstudio.core.options import format_value
from metricstudio.data.summary import summarise
from metricstudio.experiment.figures import FIGURES, format_seconds
from metricstudio.experiment.result import Result, Run


def result_as_dict(result: Result) -> dict[str, Any]:
    return {
        "dataset": summarise(result.dataset).to_dict(),
        "protocol": {"description": result.protocol, "splits": len(result.splits)}
        | asdict(result.experiment.protocol),
        "runs": [_run_as_dict(run) for run in result.runs],
        "notes": list(result.notes),
    }


def _run_as_dict(run: Run) -> dict[str, Any]:
    plain: dict[str, Any] = {
        "method": run.method.given_as or str(run.method),
        "metrics": run.metrics,
        "seconds": run.seconds,
    }
    if run.failure is not None:
        return plain | {"failure": run.failure}
    return plain | {
        "intervals": {
            name: [value.low, value.high] for name, value in run.estimates.items() if value.low is not None
        },
        "verdict": asdict(run.verdict) if run.verdict else None,
        "splits": [
            {"metrics": fold.metrics, "threshold": fold.threshold, "chosen": fold.chosen}
            for fold in run.folds
        ],
    }


def result_table(result: Result, every_figure: bool = False) -> list[list[str]]:
    """The headings, then a row for each finished run. The error has its 95% interval, as do all if all are shown."""
    runs = [run for run in result.runs if run.failure is None]
    names = [
        name
        for name, figure in FIGURES.items()
        if (every_figure or figure.main) and any(name in run.estimates for run in runs)
    ]

    def cell(run: Run, name: str) -> str:
        if (estimate := run.estimates.get(name)) is None:
            return "-"
        text = FIGURES[name].format
        if estimate.low is None or estimate.high is None or not (every_figure or name == "error"):
            return text(estimate.mean)
        return f"{text(estimate.mean)} ({text(estimate.low)} to {text(estimate.high)})"

    return [["Method", *(FIGURES[name].title for name in names), "Fit", "Query"]] + [
        [
            run.method.title,
            *(cell(run, name) for name in names),
            *(format_seconds(run.seconds[stage]) for stage in ("fit", "query")),
        ]
        for run in runs
    ]


def chosen_settings(run: Run) -> str:
    """What each "auto" option most often became."""
    settings = []
    for name in run.folds[0].chosen if run.folds else ():
        value, count = Counter(fold.chosen.get(name) for fold in run.folds).most_common(1)[0]
        share = f" (in {count} of {len(run.folds)} splits)" if count < len(run.folds) else ""
        settings.append(f"{name}={format_value(value)}{share}")
    return ", ".join(settings)
