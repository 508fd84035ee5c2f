"""What is said about the data and the runs, in the window and in the report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict

from metricstudio.core.options import AUTO, Value, options_of
from metricstudio.data.dataset import Dataset
from metricstudio.data.summary import Summary
from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.result import Run
from metricstudio.experiment.spec import MethodSpec, Protocol, learner_options, search_options
from metricstudio.features.settings import FeatureSettings
from metricstudio.gui.runs import Batch, Entry
from metricstudio.gui.text import counted, short

PICKED = "It has its sweep's lowest error, but was picked on the test figures, so that figure is optimistic."


def findings(summary: Summary) -> list[tuple[str, list[str]]]:
    """What a user should know before training: a short phrase, and the details behind it."""
    found = [
        (
            len(summary.skipped),
            f"{len(summary.skipped):,} skipped",
            [f"{s.item}: {s.reason}" for s in summary.skipped],
        ),
        (summary.unlabelled, f"{summary.unlabelled:,} unlabelled", []),
        (
            len(summary.missing),
            counted(sum(summary.missing.values()), "missing value"),
            [f"{name}: {count:,}" for name, count in summary.missing.items()],
        ),
        (len(summary.constant), counted(len(summary.constant), "constant column"), list(summary.constant)),
        (summary.duplicates, counted(summary.duplicates, "exact duplicate"), []),
    ]
    return [(phrase, details) for count, phrase, details in found if count]


def usual_choice(run: Run) -> tuple[dict[str, Value], int]:
    """The settings that "auto" chose most often, and on how many splits."""
    choice, times = Counter(tuple(fold.chosen.items()) for fold in run.folds).most_common(1)[0]
    return dict(choice), times


def rivals_of(run: Run, runs: Sequence[Run]) -> list[Run]:
    """The runs that it can be judged against, itself included: those in which as many neighbours vote."""
    return [other for other in runs if other.failure is None and other.method.k == run.method.k]


def sentence(run: Run, runs: Sequence[Run], titles: Mapping[MethodSpec, str]) -> str:
    """The verdict on one of `runs`, with the names that the user gave them."""
    title, rivals = titles.get(run.method, run.method.title), rivals_of(run, runs)
    if run.failure:
        return f"{title} failed: {run.failure}"
    if run.verdict is None:
        if len(rivals) > 1:
            return f"{title} is the baseline for the other methods."
        return f"{title} has no other run with the same k to be judged against."
    rest = run.verdict.text.removeprefix(run.method.title)
    for baseline in (other.method for other in rivals if other.verdict is None and other.method in titles):
        for phrase in (" against {}.", " from {};"):
            rest = rest.replace(phrase.format(baseline.title), phrase.format(titles[baseline]), 1)
    return title + rest


def _judging(batch: Batch) -> dict[str, str]:
    declared = options_of(Protocol) | options_of(FeatureSettings)
    values = asdict(batch.protocol) | asdict(batch.features)
    return {option.title: short(values[name]) for name, option in declared.items()}


def staleness(batch: Batch, dataset: Dataset | None, current: Batch | None) -> str:
    """What sets a stale batch apart from the one on show, in a few words."""
    if batch.dataset is not dataset:
        namesake = dataset is not None and dataset.name == batch.dataset.name
        return f"{'another version of ' * namesake}{batch.dataset.name}"
    now = _judging(current) if current else {}
    changed = [
        f"{title.lower()} {value}"
        for title, value in _judging(batch).items()
        if now.get(title, value) != value
    ]
    return ", ".join(changed) or "other splits"


def settings_of(entry: Entry) -> dict[str, str]:
    """Every setting behind a finished run, by its title. An "auto" is followed by what it became."""
    method, batch = entry.method, entry.batch
    settings = {"Data": batch.dataset.name}
    declared = learner_options(method.name) if method.name in METHODS else {}
    declared |= {name: option for name, option in search_options().items() if method.hashed or name == "hash"}
    chosen = usual_choice(entry.run)[0] if entry.run and entry.run.folds else {}
    for name, option in declared.items():
        value = dict(method.options).get(name, option.default)
        settings[option.title] = f"{AUTO}: {short(chosen[name])}" if name in chosen else short(value)
    settings |= _judging(batch)
    settings[options_of(Protocol)["k"].title] = str(method.k or batch.protocol.k)
    return settings


def differences(entries: Sequence[Entry]) -> dict[str, dict[Entry, str]]:
    """The settings on which some of these runs disagree, with each run's value if it has that setting."""
    table: dict[str, dict[Entry, str]] = {}
    for entry in entries:
        if entry.run:
            for title, value in settings_of(entry).items():
                table.setdefault(title, {})[entry] = value
    return {title: values for title, values in table.items() if len(set(values.values())) > 1}
