"""The slow things a user can ask for: each runs as a job and lands in the session. No Qt here."""

import gc
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.core.options import Option
from metricstudio.core.progress import Progress
from metricstudio.data.dataset import Dataset
from metricstudio.data.questions import Question
from metricstudio.data.remembered import recall, remember
from metricstudio.data.source import Source
from metricstudio.data.summary import Summary, summarise
from metricstudio.experiment.figures import format_seconds
from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.result import Result, Training
from metricstudio.experiment.spec import Experiment, MethodSpec, Protocol, index_options, learner_options
from metricstudio.features.cache import clear_cache
from metricstudio.features.hub import DownloadNeeded, download_model
from metricstudio.gui.jobs import Jobs, explain
from metricstudio.gui.session import Activity, Notice, Session, Topic
from metricstudio.gui.text import counted

# Two threads that import one library at once can each see it half made, so other jobs wait for this one.
IMPORTS = "imports"
_COMPILE, _LOAD, _PLAN, _TRAIN = "compile", "load", "plan", "train"


class Workbench:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.jobs = Jobs()
        self.ask: Callable[[Source, Question | None], None] = lambda source, question: (
            None
        )  # shows the import preview
        self._started = 0.0
        session.watch(Topic.SETTINGS, self._plan)

    def warm_up(self) -> None:
        """Import and compile behind the window."""
        self.jobs.start(IMPORTS, _import_learners, after=[_LOAD], done=_keep_forever)
        self.jobs.start(_COMPILE, _compile, after=[IMPORTS], done=_keep_forever)

    def with_options(self, name: str, then: Callable[[dict[str, Option], dict[str, Option]], None]) -> None:
        """Pass on a learner's options and the index's, once their modules are in."""
        self.jobs.start(
            "options",
            lambda: (learner_options(name), index_options()),
            after=[IMPORTS],
            done=lambda options: then(*options),
            failed=lambda error: self.session.notify(Notice(explain(error))),
        )

    # Loading

    def open(self, path: Path) -> None:
        self.load(Source(path, recall(path)))

    def use_companion(self, kind: str, path: Path | None) -> None:
        """Read the data again with this "test" data or list of "pairs". Either displaces the other."""
        if self.session.source:
            test, pairs = (path, None) if kind == "test" else (None, path)
            self.load(replace(self.session.source, test=test, pairs=pairs))

    def load(self, source: Source) -> None:
        """Read `source`. What is on show stays until that has succeeded."""
        self._begin("loading", f"Reading {source.path.name}")
        self.jobs.start(
            _LOAD,
            partial(_read, source),
            after=[IMPORTS],
            event=self._advance,
            done=lambda loaded: self._loaded(source, *loaded),
            failed=partial(self._not_loaded, source),
        )

    def _loaded(self, source: Source, dataset: Dataset, summary: Summary) -> None:
        remember(source.path, source.options)
        self.session.set_data(source, dataset, summary)
        self._end(f"Read {dataset.name} in {self._elapsed()}.")

    def _not_loaded(self, source: Source, error: BaseException) -> None:
        self._end("")
        # Asking is left to the user's click unless one answer would settle the matter.
        question = error if isinstance(error, Question) else None
        ask = partial(self.ask, source, question)
        fixable = isinstance(error, InputError) and source.path.exists()
        self.session.notify(Notice(explain(error), action=("Import options…", ask) if fixable else None))
        if question:
            ask()

    def _plan(self) -> None:
        if self.session.dataset is not None:
            self.jobs.start(
                _PLAN,
                partial(_describe, self.session.dataset, self.session.protocol),
                done=self.session.set_plan,
                failed=lambda error: self.session.set_plan(obstacle=explain(error)),
            )

    # Training

    @property
    def can_train(self) -> bool:
        session = self.session
        return (
            session.dataset is not None
            and bool(session.methods)
            and not (session.activity or session.obstacle)
        )

    def train(self) -> None:
        session = self.session
        if not self.can_train or session.dataset is None:
            return
        work = partial(_run, session.dataset, session.experiment, session.result)
        self.jobs.cancel(_COMPILE)
        self._begin("training", "Starting")
        session.begin_runs()
        self.jobs.start(
            _TRAIN,
            work,
            after=[IMPORTS, _COMPILE, _TRAIN],
            event=self._advance,
            done=self._trained,
            failed=self._not_trained,
        )

    def run_methods(self, specs: Iterable[MethodSpec], sweep: str = "") -> None:
        """Train more methods and add them to the runs on show."""
        for spec in specs:
            if spec not in self.session.methods:
                self.session.put_method(spec)
        self.train()

    def _trained(self, result: Result) -> None:
        self.session.accept(result)
        self.session.end_runs()
        failed = sum(run.failure is not None for run in result.runs)
        outcome = f"; {failed} failed." if failed else "."
        self._end(f"Ran {counted(len(result.runs), 'method')} in {self._elapsed()}{outcome}")

    def _not_trained(self, error: BaseException) -> None:
        self.session.end_runs()
        if isinstance(error, DownloadNeeded):
            self._end("")
            question = f"The model {error.model} is not on this computer. Download it from Hugging Face?"
            self.session.notify(
                Notice(question, False, ("Download and train", partial(self._download, error.model)))
            )
        else:
            self._give_up(error)

    def _download(self, model: str) -> None:
        self._begin("loading", f"Downloading {model}")
        self.jobs.start(
            _LOAD,
            partial(download_model, model),
            event=self._advance,
            done=self._downloaded,
            failed=self._give_up,
        )

    def _downloaded(self, folder: Path) -> None:
        self._end("")
        self.train()

    def clear_feature_cache(self) -> None:
        self.jobs.start(
            "cache",
            clear_cache,
            done=lambda freed: self.session.notify(
                Notice(f"Cleared {freed / 1e6:,.1f} MB of cached image features.", False)
            ),
            failed=lambda error: self.session.notify(Notice(explain(error))),
        )

    def stop(self) -> None:
        """Free the window at once. Finished runs stay; a call that cannot be interrupted ends unheard."""
        if self.jobs.running(_TRAIN):
            self.jobs.drain()  # runs that have just finished
        if self.jobs.running(_TRAIN):
            self.jobs.cancel(_TRAIN)
            entries = self.session.entries
            finished = sum(entry.run is not None for entry in entries)
            if finished and self.session.result:
                self.session.result = replace(self.session.result, stopped=True)
            self.session.end_runs()
            self._end(f"Stopped with {finished} of {counted(len(entries), 'method')} finished.")
        if self.jobs.running(_LOAD):
            self.jobs.cancel(_LOAD)
            self._end("Cancelled.")

    # What both report

    def _begin(self, kind: str, text: str) -> None:
        self.stop()
        self._started = time.monotonic()
        self.session.notify(None)
        self.session.set_activity(Activity(kind, Progress(0.0, text, None)))

    def _advance(self, news: object) -> None:
        if isinstance(news, Progress) and self.session.activity:
            self.session.set_activity(replace(self.session.activity, progress=news))
        elif isinstance(news, Training):
            self.session.add_trace(news)
        elif isinstance(news, Result):
            self.session.accept(news)

    def _end(self, status: str) -> None:
        self.session.set_activity(None, status)

    def _give_up(self, error: BaseException) -> None:
        self._end("")
        self.session.notify(Notice(explain(error)))

    def _elapsed(self) -> str:
        return format_seconds(time.monotonic() - self._started)


def _keep_forever(_: None) -> None:
    """Spare later collections the walk over the libraries' objects, which would stall the window."""
    gc.freeze()


def _import_learners() -> None:
    for method in METHODS.values():
        progress.checkpoint()
        method.load()
    index_options()


def _compile() -> None:
    from metricstudio.experiment.warmup import warm_up

    warm_up()


def _read(source: Source) -> tuple[Dataset, Summary]:
    with progress.part(0, 0.85, f"Reading {source.path.name}"):
        dataset = source.load()
    with progress.part(0.85, 1, f"Checking {source.path.name}"):
        return dataset, summarise(dataset)


def _describe(dataset: Dataset, protocol: Protocol) -> str:
    from metricstudio.experiment.protocols import describe_protocol

    return describe_protocol(dataset, protocol)


def _run(dataset: Dataset, experiment: Experiment, earlier: Result | None) -> Result:
    from metricstudio.experiment.engine import run_experiment

    return run_experiment(dataset, experiment, earlier=earlier)
