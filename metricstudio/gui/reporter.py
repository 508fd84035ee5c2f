"""Tells the session how the one loading or training under way is going. No Qt here."""

import time
from dataclasses import replace

from metricstudio.core.progress import Progress
from metricstudio.experiment.figures import format_seconds
from metricstudio.experiment.result import Result, Training
from metricstudio.gui.jobs import explain
from metricstudio.gui.session import Activity, Notice, Session


class Reporter:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._started = 0.0

    def begin(self, kind: str, text: str) -> None:
        self._started = time.monotonic()
        self.session.notify(None)
        self.session.set_activity(Activity(kind, Progress(0.0, text, None)))

    def advance(self, news: object) -> None:
        if isinstance(news, Progress) and self.session.activity:
            self.session.set_activity(replace(self.session.activity, progress=news))
        elif isinstance(news, Training):
            self.session.add_trace(news)
        elif isinstance(news, Result):
            self.session.accept(news)
        elif isinstance(news, Notice):
            self.session.notify(news)

    def end(self, status: str) -> None:
        self.session.set_activity(None, status)

    def complain(self, error: BaseException) -> None:
        self.session.notify(Notice(explain(error)))

    def give_up(self, error: BaseException) -> None:
        self.end("")
        self.complain(error)

    def elapsed(self) -> str:
        return format_seconds(time.monotonic() - self._started)
