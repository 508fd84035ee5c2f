"""The slow things a user can ask for: each runs as a job and lands in the session. No Qt here."""

import gc
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.core.options import Option
from metricstudio.core.progress import Progress
from metricstudio.data.dataset import Dataset
from metricstudio.data.questions import Question
from metricstudio.data.remembered import recall
from metricstudio.data.source import Source
from metricstudio.experiment.figures import format_seconds
from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.result import Result, Training
from metricstudio.experiment.spec import (
    Execution,
    Experiment,
    MethodSpec,
    Protocol,
    index_options,
    learner_options,
)
from metricstudio.features.cache import clear_cache
from metricstudio.features.hub import DownloadNeeded, download_model
from metricstudio.gui.filing import Autosave, Filing
from metricstudio.gui.jobs import COMPILE, IMPORTS, Jobs, explain, without_flags
from metricstudio.gui.reading import (
    Opened,
    find_data,
    marks_of,
    read_data,
    read_embedding,
    read_pieces,
    read_project,
)
from metricstudio.gui.runs import Batch, tidy_name
from metricstudio.gui.session import Activity, Loaded, Notice, Session, Topic
from metricstudio.gui.text import counted
from metricstudio.storage import recovery
from metricstudio.storage.archive import is_archive

_LOAD, _PLAN, _TRAIN = "load", "plan", "train"


class Workbench:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.jobs = Jobs()
        self.filing = Filing(session, self.jobs)
        # The window's dialogs: the import preview, the prompt on unsaved work, and the search for moved data.
        self.ask: Callable[[Source, Question | None], None] = lambda source, question: None
        self.settle: Callable[[Callable[[], object]], object] = lambda then: then()
        self.ask_where: Callable[[], None] = lambda: None
        self._started = 0.0
        self._pending = 0  # methods that the training under way has to run
        session.watch(Topic.SETTINGS, self._plan)

    def warm_up(self) -> None:
        """Import and compile behind the window."""
        self.jobs.start(IMPORTS, _import_learners, after=[_LOAD], done=_keep_forever)
        self.jobs.start(COMPILE, _compile, after=[IMPORTS], done=_keep_forever)

    def with_options(self, name: str, then: Callable[[dict[str, Option], dict[str, Option]], None]) -> None:
        """Pass on a learner's options and the index's, once their modules are in."""
        self.jobs.start(
            "options",
            lambda: (learner_options(name) if name in METHODS else {}, index_options()),
            after=[IMPORTS],
            done=lambda options: then(*options),
            failed=self._complain,
        )

    # Data

    def open(self, path: Path) -> None:
        """A project takes the place of all the runs. Other data leaves them, stale."""
        if is_archive(path):
            self.settle(partial(self._load, path.name, partial(read_project, path.absolute()), self._opened))
        else:
            self.load(Source(path, recall(path)))

    def use_companion(self, kind: str, path: Path | None) -> None:
        """Read the data again with this "test" data or list of "pairs". Either displaces the other."""
        if self.session.source:
            test, pairs = (path, None) if kind == "test" else (None, path)
            self.load(replace(self.session.source, test=test, pairs=pairs))

    def load(self, source: Source) -> None:
        """Read `source`. What is on show stays until that has succeeded."""
        self.stop()
        work = partial(read_data, source, self._known_data())
        self._load(source.path.name, work, self._loaded, partial(self._not_loaded, source))

    def _known_data(self) -> set[Dataset]:
        return {batch.dataset for batch in self.session.ledger.batches}

    def _load(
        self,
        name: str,
        work: Callable[[], Any],
        done: Callable[[Any], None],
        failed: Callable[[BaseException], None] | None = None,
    ) -> None:
        self._begin("loading", f"Reading {name}")
        self.jobs.start(
            _LOAD, work, after=[IMPORTS], event=self._advance, done=done, failed=failed or self._give_up
        )

    def _loaded(self, loaded: Loaded, batch: Batch | None = None) -> None:
        self.session.set_data(loaded, batch if batch and batch.entries else None)
        self._end("" if loaded.missing else f"Read {loaded.dataset.name} in {self._elapsed()}.")
        self._offer_to_locate(loaded.missing)
        if loaded.dataset.source and not batch:
            self.filing.note_recent(loaded.dataset.source.path)

    def _not_loaded(self, source: Source, error: BaseException) -> None:
        self._end("")
        # Asking is left to the user's click unless one answer would settle the matter.
        question = error if isinstance(error, Question) else None
        ask = partial(self.ask, source, question)
        fixable = isinstance(error, InputError) and source.path.exists()
        self.session.notify(Notice(explain(error), action=("Import options…", ask) if fixable else None))
        if question:
            ask()

    def bring_back(self, batch: Batch) -> None:
        """Show stale runs again, reading their data if need be."""
        self.stop()
        if batch.dataset is self.session.dataset:
            self.session.bring_back(batch)
        elif batch.result:
            work = partial(find_data, batch.result, self._known_data())
            self._load(batch.dataset.name, work, partial(self._loaded, batch=batch))

    def locate(self, path: Path) -> None:
        """Say where the missing data is now."""
        batch = next(
            (each for each in reversed(self.session.ledger.batches) if each.dataset is self.session.dataset),
            None,
        )
        if not (batch and batch.result):
            self.open(path)
            return

        def found(loaded: Loaded) -> None:
            self._loaded(loaded, batch)
            self.session.mark_changed()

        def refused(error: BaseException) -> None:
            self._end("")
            self.session.notify(Notice(explain(error), action=("Locate data…", self.ask_where)))

        self._load(path.name, partial(find_data, batch.result, self._known_data(), path), found, refused)

    def _offer_to_locate(self, missing: str | None) -> None:
        if missing:
            text = f"The results are shown without their data. {without_flags(missing)}"
            self.session.notify(Notice(text, False, ("Locate data…", self.ask_where)))

    def _plan(self) -> None:
        self.jobs.cancel(_PLAN)
        if self.session.dataset is not None and not self.session.missing:
            self.jobs.start(
                _PLAN,
                partial(_describe, self.session.dataset, self.session.protocol),
                done=self.session.set_plan,
                failed=lambda error: self.session.set_plan(obstacle=explain(error)),
            )

    # Projects

    def new_project(self) -> None:
        def start() -> None:
            self.stop()
            self.filing.switch_journal()
            self.session.notify(None)
            self.session.clear()
            self._end("")

        self.settle(start)

    def _opened(self, opened: Opened, journal: recovery.Journal | None = None) -> None:
        self.filing.switch_journal(journal)
        self.session.set_project(opened.ledger, opened.path, opened.loaded, opened.form)
        runs = counted(sum(len(batch.entries) for batch in opened.ledger.batches), "run")
        self._end(f"Recovered {runs}." if journal else f"Opened {runs} in {self._elapsed()}.")
        self._offer_to_locate(opened.loaded.missing)
        if opened.losses:
            self.session.notify(Notice(f"Not everything could be recovered. {opened.losses[0]}"))
        if journal:
            self.session.mark_changed()
        elif opened.path:
            self.filing.note_recent(opened.path)

    def look_for_crashes(self, discarding: Path | None = None) -> None:
        """Offer the runs of a window that did not close."""

        def offer(folders: list[Path]) -> None:
            if folders:
                text = "metricstudio did not close properly, and some finished runs had not been saved."
                recover = partial(self.settle, partial(self._recover, folders[0]))
                discard = partial(self.look_for_crashes, folders[0])
                self.session.set_offer(Notice(text, False, ("Recover them", recover), ("Discard", discard)))

        self.session.set_offer(None)
        self.jobs.start("crashes", partial(_abandoned, discarding), done=offer)

    def _recover(self, folder: Path) -> None:
        def read() -> Opened:
            if not folder.exists():
                raise InputError(recovery.TAKEN)
            return read_pieces(recovery.pieces_in(folder))

        def take_over(opened: Opened) -> None:
            journal = recovery.Journal()
            try:
                journal.take_over(folder)
            except InputError as error:
                self._give_up(error)
            else:
                self._opened(opened, journal)
            self.look_for_crashes()

        self._load("the unsaved runs", read, take_over)

    # Training

    @property
    def can_run(self) -> bool:
        """Whether more runs can be added to those on show."""
        session = self.session
        idle = session.dataset is not None and not (session.activity or session.missing)
        return idle and (session.result is not None or not session.obstacle)

    @property
    def can_train(self) -> bool:
        return self.can_run and bool(self.session.methods) and not self.session.obstacle

    def train(self) -> None:
        if self.can_train:
            self._run(self.session.experiment)

    def run_methods(
        self, specs: Iterable[MethodSpec], sweep: str = "", beside: Sequence[MethodSpec] = ()
    ) -> None:
        """Train more methods and add them to the runs on show.

        With a name for the `sweep`, the best of them is marked as picked. Those `beside` it are not candidates.
        """
        if self.can_run:
            shown, specs = self.session.result, tuple(specs)
            experiment = shown.experiment if shown else self.session.experiment
            self._run(replace(experiment, methods=(*beside, *specs)), tidy_name(sweep), specs)

    def add_embedding(self, path: Path) -> None:
        """Judge vectors that were computed elsewhere, one for each row of the data."""

        def run(method: MethodSpec) -> None:
            self._end("")
            self.run_methods([method])

        if self.can_run and self.session.dataset is not None:
            self._load(path.name, partial(read_embedding, path, self.session.dataset), run)

    def _run(self, experiment: Experiment, sweep: str = "", points: Collection[MethodSpec] = ()) -> None:
        session = self.session
        self.jobs.cancel(COMPILE)
        self._begin("training", "Starting")
        batch = session.begin_runs(experiment)
        for entry in batch.entries:
            if sweep and entry.method in points:
                entry.sweep = sweep
        marks = {entry.method: marks_of(entry) for entry in batch.entries if not entry.run}
        self._pending = len(marks)
        if not marks:
            session.end_runs()
            self._select_winner(sweep)
            self._end("Nothing has changed, so nothing was run again.")
            return
        # The finished runs go along, so that every verdict is against the same baseline.
        whole = replace(
            experiment, methods=tuple(entry.method for entry in batch.entries if not entry.failed)
        )
        autosave = Autosave(self.filing.journal, session.experiment, marks, session.path)
        self.jobs.start(
            _TRAIN,
            partial(_train, batch.dataset, whole, batch.result, session.execution, autosave),
            after=[IMPORTS, COMPILE, _TRAIN],
            event=self._advance,
            done=partial(self._trained, sweep),
            failed=partial(self._not_trained, partial(self._run, experiment, sweep, points)),
        )

    def _trained(self, sweep: str, result: Result) -> None:
        self.session.accept(result)
        self.session.end_runs()
        self._select_winner(sweep)
        failed = sum(run.failure is not None for run in result.runs)
        outcome = f"; {failed} failed." if failed else "."
        self._end(f"Ran {counted(self._pending, 'method')} in {self._elapsed()}{outcome}")

    def _select_winner(self, sweep: str) -> None:
        batch = self.session.ledger.current
        for entry in batch.winners() if batch else ():
            if entry.sweep == sweep:
                self.session.select(method=entry.method)

    def _not_trained(self, again: Callable[[], None], error: BaseException) -> None:
        self.session.end_runs()
        if isinstance(error, DownloadNeeded):
            self._end("")
            question = f"The model {error.model} is not on this computer. Download it from Hugging Face?"
            download = partial(self._download, error.model, again)
            self.session.notify(Notice(question, False, ("Download and train", download)))
        else:
            self._give_up(error)

    def _download(self, model: str, then: Callable[[], None]) -> None:
        self._begin("loading", f"Downloading {model}")
        work = partial(download_model, model)
        self.jobs.start(_LOAD, work, event=self._advance, done=lambda _: then(), failed=self._give_up)

    def clear_feature_cache(self) -> None:
        self.jobs.start(
            "cache",
            clear_cache,
            done=lambda freed: self.session.notify(
                Notice(f"Cleared {freed / 1e6:,.1f} MB of cached image features.", False)
            ),
            failed=self._complain,
        )

    def stop(self) -> None:
        """Free the window at once. Finished runs stay; a call that cannot be interrupted ends unheard."""
        if self.jobs.running(_TRAIN):
            self.jobs.drain(_TRAIN)  # runs that have just finished
        if self.jobs.running(_TRAIN):
            self.jobs.cancel(_TRAIN)
            finished = self._pending - sum(entry.run is None for entry in self.session.entries)
            self.session.end_runs()
            self._end(f"Stopped with {finished} of {counted(self._pending, 'method')} finished.")
        if self.jobs.running(_LOAD):
            self.jobs.cancel(_LOAD)
            self._end("Cancelled.")

    # What all report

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
        elif isinstance(news, Notice):
            self.session.notify(news)

    def _end(self, status: str) -> None:
        self.session.set_activity(None, status)

    def _complain(self, error: BaseException) -> None:
        self.session.notify(Notice(explain(error)))

    def _give_up(self, error: BaseException) -> None:
        self._end("")
        self._complain(error)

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


def _abandoned(discarding: Path | None) -> list[Path]:
    if discarding:
        recovery.discard(discarding)
    return recovery.abandoned()


def _describe(dataset: Dataset, protocol: Protocol) -> str:
    from metricstudio.experiment.protocols import describe_protocol

    return describe_protocol(dataset, protocol)


def _train(
    dataset: Dataset, experiment: Experiment, earlier: Result | None, execution: Execution, autosave: Autosave
) -> Result:
    from metricstudio.experiment.engine import run_experiment

    with progress.intercepted(partial(autosave.pass_on, progress.current_listener())):
        return run_experiment(dataset, experiment, earlier=earlier, execution=execution)
