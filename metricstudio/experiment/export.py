"""A Result as plain data and as text."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from metricstudio.core.options import format_value
from metricstudio.data.summary import Summary, summarise
from metricstudio.experiment.result import Result, Run


def result_as_dict(result: Result, summary: Summary | None = None) -> dict[str, Any]:
    """`summary` stands in for data that is not at hand."""
    return {
        "dataset": (summary or summarise(result.dataset)).to_dict(),
        "protocol": {"description": result.protocol, "splits": len(result.splits)} | asdict(result.experiment.protocol),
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
        "intervals": {name: [value.low, value.high] for name, value in run.estimates.items() if value.low is not None},
        "verdict": asdict(run.verdict) if run.verdict else None,
        "splits": [{"metrics": fold.metrics, "threshold": fold.threshold, "chosen": fold.chosen} for fold in run.folds],
    }


def chosen_settings(run: Run) -> str:
    """What each "auto" option most often became."""
    settings = []
    for name in run.folds[0].chosen if run.folds else ():
        value, count = Counter(fold.chosen.get(name) for fold in run.folds).most_common(1)[0]
        share = f" (in {count} of {len(run.folds)} splits)" if count < len(run.folds) else ""
        settings.append(f"{name}={format_value(value)}{share}")
    return ", ".join(settings)
