"""All that the window shows, with no Qt in it. Widgets watch topics and call the methods here."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from itertools import count
from typing import Any

from metricstudio.core.errors import InputError
from metricstudio.core.progress import Progress
from metricstudio.core.trace import TraceEvent
from metricstudio.data.dataset import Dataset
from metricstudio.data.source import Source
from metricstudio.data.summary import Summary
from metricstudio.evaluation.split import Split
from metricstudio.experiment.result import Result, Run, Training
from metricstudio.experiment.spec import DEFAULT_METHODS, Experiment, MethodSpec, Protocol
from metricstudio.features.settings import FeatureSettings
from metricstudio.gui.selection import Selection


class Topic(Flag):
    DATA = auto()
    METHODS = auto()
    SETTINGS = auto()  # the protocol and the features
    PLAN = auto()  # the protocol in words
    RUNS = auto()  # which there are, their figures and their ticks
    TRACE = auto()
    SELECTION = auto()
    ACTIVITY = auto()
    NOTICE = auto()
    THEME = auto()


@dataclass(frozen=True)
class Activity:
    kind: str  # "loading" or "training"
    progress: Progress


@dataclass(frozen=True)
class Notice:
    """A line across the top of the window, perhaps with one thing to do about it."""

    text: str
    error: bool = True
    action: tuple[str, Callable[[], None]] | None = None


@dataclass(eq=False)
class Entry:
    """A row of the results table: a method that has been run, or is being run."""

    method: MethodSpec
    slot: int  # its place in the theme's run colours
    ticked: bool = True
    run: Run | None = None
    result: Result | None = None  # the one that `run` came in, with its splits
    live: dict[int, list[TraceEvent]] = field(default_factory=dict)  # by split, until `run` arrives

    @property
    def title(self) -> str:
        return self.method.title

    @property
    def succeeded(self) -> bool:
        return self.run is not None and self.run.failure is None

    @property
    def failed(self) -> bool:
        return self.run is not None and self.run.failure is not None

    def trace(self, split: int) -> tuple[TraceEvent, ...]:
        """The learner's news on this split or, while it trains, on the latest one."""
        if self.run is None:
            return tuple(self.live[max(self.live)]) if self.live else ()
        return self.run.folds[split].trace if split < len(self.run.folds) else ()


class Session:
    def __init__(self) -> None:
        self.source: Source | None = None
        self.dataset: Dataset | None = None
        self.summary: Summary | None = None
        self.methods: tuple[MethodSpec, ...] = DEFAULT_METHODS
        self.protocol = Protocol()
        self.features = FeatureSettings()
        self.plan = ""  # the protocol in words
        self._impossible: str | None = None  # why the protocol does not suit the data
        self._mistyped: str | None = None  # what is wrong in the form
        self.result: Result | None = None
        self.entries: list[Entry] = []
        self.selection = Selection()
        self.activity: Activity | None = None
        self.status = ""  # how the last activity ended
        self.notice: Notice | None = None
        self._slots = {method: slot for slot, method in enumerate(self.methods)}
        self._before: tuple[list[Entry], Result | None] = [], None
        self._watchers: list[tuple[Topic, Callable[[], None]]] = []

    def watch(self, topics: Topic, callback: Callable[[], None]) -> None:
        self._watchers.append((topics, callback))

    def announce(self, topics: Topic) -> None:
        for watched, callback in list(self._watchers):
            if watched & topics:
                callback()

    # The experiment to come

    @property
    def experiment(self) -> Experiment:
        return Experiment(self.methods, self.protocol, self.features)

    def set_data(self, source: Source, dataset: Dataset, summary: Summary) -> None:
        """Show new data. Runs, and settings that count rows, belong to the old data and go with it."""
        self.source, self.dataset, self.summary = source, dataset, summary
        self.result, self.entries, self.selection = None, [], Selection()
        self.protocol = Protocol(k=self.protocol.k, seed=self.protocol.seed)
        if dataset.images is None:
            self.features = FeatureSettings()
        self.plan, self._impossible, self._mistyped = "", None, None
        self.announce(Topic.DATA | Topic.SETTINGS | Topic.PLAN | Topic.RUNS | Topic.SELECTION)

    def set_settings(self, protocol: Protocol, features: FeatureSettings) -> None:
        self.protocol, self.features, self._mistyped = protocol, features, None
        self.announce(Topic.SETTINGS | Topic.PLAN)

    def refuse_settings(self, reason: str) -> None:
        self._mistyped = reason
        self.announce(Topic.PLAN)

    @property
    def obstacle(self) -> str | None:
        """Why the settings cannot be run."""
        return self._mistyped or self._impossible

    def set_plan(self, plan: str = "", obstacle: str | None = None) -> None:
        self.plan, self._impossible = plan, obstacle
        self.announce(Topic.PLAN)

    def put_method(self, method: MethodSpec, replacing: MethodSpec | None = None) -> None:
        """Add a method, or put it in the place of `replacing`."""
        if method != replacing and method in self.methods:
            raise InputError(f"{method.title} is already in the list. Change an option to compare a variant.")
        if replacing in self.methods:
            self.methods = tuple(method if old == replacing else old for old in self.methods)
        else:
            self.methods = (*self.methods, method)
        self.announce(Topic.METHODS)

    def remove_method(self, method: MethodSpec) -> None:
        self.methods = tuple(old for old in self.methods if old != method)
        self.announce(Topic.METHODS)

    def slot_of(self, method: MethodSpec) -> int:
        """The method's colour, which it keeps for as long as it is in the list or in the table."""
        if method not in self._slots:
            shown = {*self.methods, *(entry.method for entry in self.entries)}
            self._slots = {other: slot for other, slot in self._slots.items() if other in shown}
            self._slots[method] = next(slot for slot in count() if slot not in self._slots.values())
        return self._slots[method]

    # Runs

    @property
    def compared(self) -> list[Entry]:
        """The ticked runs that have figures."""
        return [entry for entry in self.entries if entry.ticked and entry.succeeded]

    @property
    def split(self) -> Split | None:
        return self.result.splits[self.selection.split] if self.result else None

    @property
    def outdated(self) -> bool:
        """Whether the table shows something other than what Train would run."""
        if self.result is None:
            return False
        return not self._judged_alike(self.result) or self.methods != tuple(e.method for e in self.entries)

    def _judged_alike(self, result: Result) -> bool:
        return (result.experiment.protocol, result.experiment.features) == (self.protocol, self.features)

    def entry_of(self, method: MethodSpec | None) -> Entry | None:
        return next((entry for entry in self.entries if entry.method == method), None)

    def begin_runs(self) -> None:
        """Give each method a row. Runs that still hold keep their figures."""
        self._before = self.entries, self.result
        if self.result and not self._judged_alike(self.result):
            self.result, self.selection = None, replace(self.selection, split=0)
        entries = []
        for method in self.methods:
            old = self.entry_of(method)
            fresh = Entry(method, self.slot_of(method), old.ticked if old else True)
            entries.append(old if old and old.succeeded and self.result else fresh)
        self.entries = entries
        self.announce(Topic.RUNS)

    def add_trace(self, news: Training) -> None:
        for entry in self.entries:
            if entry.method in news.methods:
                entry.live.setdefault(news.split, []).append(news.event)
        self.announce(Topic.TRACE)

    def accept(self, result: Result) -> None:
        """Take the finished runs of a whole or partial result."""
        self.result = result
        for run in result.runs:
            if entry := self.entry_of(run.method):
                entry.run, entry.result, entry.live = run, result, {}
        self.announce(Topic.RUNS)

    def end_runs(self) -> None:
        """Drop the rows that never finished. If none did, the earlier results come back."""
        self.entries = [entry for entry in self.entries if entry.run]
        if not self.entries:
            self.entries, self.result = self._before
            self._slots = {entry.method: entry.slot for entry in self.entries}
            self.selection = replace(self.selection, split=0)
        self._before = [], None
        self.announce(Topic.RUNS | Topic.METHODS)

    def tick(self, entry: Entry, ticked: bool) -> None:
        entry.ticked = ticked
        self.announce(Topic.RUNS)

    def select(self, **changes: Any) -> None:
        selection = replace(self.selection, **changes)
        if selection != self.selection:
            self.selection = selection
            self.announce(Topic.SELECTION)

    # Messages

    @property
    def training(self) -> bool:
        return self.activity is not None and self.activity.kind == "training"

    def set_activity(self, activity: Activity | None, status: str = "") -> None:
        self.activity, self.status = activity, status
        self.announce(Topic.ACTIVITY)

    def notify(self, notice: Notice | None) -> None:
        self.notice = notice
        self.announce(Topic.NOTICE)
