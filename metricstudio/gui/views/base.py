"""What every tab has in common: a row of controls, a body, and a reason when there is nothing to show."""

from typing import ClassVar

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from metricstudio.gui import theme
from metricstudio.gui.plots.curves import Keyed, run_key
from metricstudio.gui.plots.panel import Key
from metricstudio.gui.session import Entry, Session, Topic
from metricstudio.gui.widgets import Choice, ElidedLabel, column, frame, label, row
from metricstudio.gui.workbench import Workbench

_LIVE_MILLISECONDS = 250


class View(QWidget):
    """Subclasses `build` their widgets when first needed and `draw` the session into them while in sight."""

    title: ClassVar[str]
    help: ClassVar[str]
    topics: ClassVar[Topic] = Topic.RUNS
    needs_queries: ClassVar[str] = ""  # what a view that rests on queries shows, as in "there are no ..."

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self.workbench = workbench
        self.session = workbench.session
        self.caption = ElidedLabel("small")
        self.controls = row(self.caption, spacing=8, margins=(14, 6, 12, 6))
        self.controls.addStrut(24)
        self.message = label(role="muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setMargin(40)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.message)
        self.setLayout(column(self._pages))
        self._stale = True
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.refresh)
        self.session.watch(self.topics & ~Topic.TRACE | Topic.THEME, self.invalidate)
        self.session.watch(self.topics & Topic.TRACE, lambda: self.invalidate(_LIVE_MILLISECONDS))

    def build(self) -> QWidget:
        """Make the body, and add any `controls`."""
        raise NotImplementedError

    def draw(self) -> None:
        """Bring the body up to date. Called only when `why_not` has no objection."""
        raise NotImplementedError

    def why_not(self) -> str | None:
        """Why there is nothing to draw."""
        session = self.session
        if self.needs_queries and session.dataset is not None and session.dataset.pairs is not None:
            return f"A pair list has no queries, so there {self.needs_queries}. The ROC tab shows its pairs."
        if session.compared:
            return None
        if any(entry.succeeded for entry in session.entries):
            return "Tick a run in the table to see it here."
        if any(entry.run is None for entry in session.entries):
            return "This appears as soon as the first method has finished."
        if session.entries:
            return "Every method failed. The table says why."
        return f"{self.help}\nPress Train to see it."

    def key(self, entry: Entry) -> Key:
        return run_key(entry.method, entry.slot, theme.current())

    def keyed_runs(self) -> Keyed:
        return [(self.key(entry), entry.run) for entry in self.session.compared if entry.run]

    def over_splits(self, how: str) -> str:
        """`how`, with the number of splits filled in, if there are several."""
        splits = len(self.session.result.splits) if self.session.result else 0
        return how.format(splits) if splits > 1 else ""

    def add_choice(self, help: str, items: dict[str, object]) -> Choice:
        choice = Choice(items.items(), help)
        choice.currentIndexChanged.connect(lambda: self.invalidate())
        self.controls.addWidget(choice)
        return choice

    def invalidate(self, milliseconds: int = 0) -> None:
        self._stale = True
        if self.isVisible() and not (self._timer.isActive() and milliseconds):
            self._timer.start(milliseconds)

    def refresh(self) -> None:
        if not self._stale:
            return
        self._stale = False
        if reason := self.why_not():
            self.message.setText(reason)
        else:
            if self._pages.count() == 1:
                page = column(self.controls, self.build(), spacing=0)
                page.setStretch(1, 1)
                self._pages.addWidget(frame(page))
            self.draw()
        self._pages.setCurrentIndex(0 if reason else 1)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()


class SplitChoice(Choice):
    """Picks the split that the session's selection is on."""

    def __init__(self, session: Session) -> None:
        super().__init__(help="Which split to look at.")
        self.session = session
        self.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.activated.connect(lambda split: session.select(split=split))

    def refresh(self) -> None:
        count = len(self.session.result.splits) if self.session.result else 0
        if count != self.count():
            self.clear()
            self.addItems([f"Split {split + 1} of {count}" for split in range(count)])
        self.setCurrentIndex(self.session.selection.split)
        self.setVisible(count > 1)
