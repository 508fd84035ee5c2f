"""The line for problems at the top of the window and the line for progress at the bottom."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QProgressBar

from metricstudio.gui import theme
from metricstudio.gui.session import Notice, Session, Topic
from metricstudio.gui.text import time_left
from metricstudio.gui.widgets import ElidedLabel, button, label, row, styled
from metricstudio.gui.workbench import Workbench

_STEPS = 1000
_LONGEST_NOTICE = 700


class Banner(QFrame):
    def __init__(self, session: Session, notice: Callable[[], Notice | None], dismiss: Callable[[], None]) -> None:
        super().__init__()
        self.notice = notice
        self.sign = label()
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.action, self.alternative = (button("", partial(self._act, part)) for part in ("action", "alternative"))
        self.dismiss = button("", dismiss, role="icon", icon="close", help="Dismiss.")
        parts = self.sign, self.message, self.action, self.alternative, self.dismiss
        layout = row(*parts, spacing=10, margins=(14, 6, 8, 6))
        layout.setStretchFactor(self.message, 1)
        self.setLayout(layout)
        self.hide()
        session.watch(Topic.NOTICE, self._refresh)

    def _act(self, part: str) -> None:
        if action := getattr(self.notice(), part, None):
            action[1]()

    def _refresh(self) -> None:
        notice = self.notice()
        if notice:
            styled(self, "banner-error" if notice.error else "banner")
            sign = theme.icon("alert" if notice.error else "info")
            self.sign.setPixmap(sign.pixmap(QSize(16, 16), self.devicePixelRatio()))
            self.message.setText(notice.text[:_LONGEST_NOTICE] + "…" * (len(notice.text) > _LONGEST_NOTICE))
            for control, action in ((self.action, notice.action), (self.alternative, notice.alternative)):
                control.setText(action[0] if action else "")
                control.setVisible(action is not None)
        self.setVisible(notice is not None)


class StatusBar(QFrame):
    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self.workbench, self.session = workbench, workbench.session
        self.message = ElidedLabel("small")
        self.time_left = label(role="small")
        self.bar = QProgressBar(maximum=_STEPS, textVisible=False)
        self.bar.setFixedWidth(268)
        self.cancel = button("Cancel", self._cancel, role="link", help="Stop, and keep what is on show.")
        self.setLayout(row(self.bar, self.message, self.time_left, self.cancel, spacing=22, margins=(14, 0, 14, 0)))
        self.setFixedHeight(26)
        styled(self, "statusbar")
        self.session.watch(Topic.ACTIVITY, self._refresh)
        self._refresh()

    def _cancel(self) -> None:
        if self.session.activity:
            self.workbench.stop()
        else:
            self.workbench.filing.cancel_exports()

    def _refresh(self) -> None:
        activity = self.session.activity or self.session.writing
        self.bar.setVisible(activity is not None)
        self.cancel.setVisible(activity is not None and activity.kind in ("loading", "exporting"))
        self.message.setText(activity.progress.text if activity else self.session.status)
        self.time_left.setText(time_left(activity.progress.seconds_left) if activity else "")
        self.bar.setValue(round(_STEPS * activity.progress.fraction) if activity else 0)
