"""The gallery beside a plot: the rows that were picked in it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from metricstudio.gui.gallery.sheet import Sheet
from metricstudio.gui.plots.canvas import Canvas
from metricstudio.gui.selection import Group
from metricstudio.gui.session import Topic
from metricstudio.gui.text import tip
from metricstudio.gui.views.base import View
from metricstudio.gui.widgets import STRETCH, button, column, label, row, styled


class Tray(QFrame):
    """It shows a group for as long as that is the session's."""

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view, self.session = view, view.session
        self.group: Group | None = None
        self.heading, self.count = label(role="strong", wrap=True), label(role="small")
        self.canvas = Canvas()
        self.canvas.picked.connect(self.open)
        self.browse = button(
            "Neighbours", lambda: self.open(0), role="link", help="Step through these rows' neighbours."
        )
        self.dismiss = button(
            "", lambda: self.session.select(group=None), role="icon", icon="close", help="Clear the selection."
        )
        self.dismiss.setFixedWidth(24)
        head = column(
            row(self.heading, self.dismiss), row(self.count, STRETCH, self.browse), spacing=0, margins=(10, 0, 10, 4)
        )
        styled(self, "tray").setLayout(column(head, self.canvas, spacing=0, margins=(1, 0, 0, 0)))
        self.setFixedWidth(256)
        self.hide()
        self.session.watch(Topic.DATA, self._forget)

    def _forget(self) -> None:
        self.group = self.canvas.plot = None

    def pick(self, group: Group, count: str) -> None:
        self.group = group
        self.heading.setText(self.fontMetrics().elidedText(group.title, Qt.TextElideMode.ElideRight, 360))
        self.heading.setToolTip(tip(group.title))
        self.count.setText(count)
        self.canvas.verticalScrollBar().setValue(0)
        self.session.select(group=group)

    def refresh(self) -> None:
        if self.group is not self.session.selection.group:
            self._forget()
        self.setVisible(self.group is not None)
        if self.group:
            self.browse.setVisible(self.view.result.dataset.pairs is None)
            self.canvas.show_plot(Sheet(self.view.pictures, self.group.rows, self.session.selection.row))

    def open(self, place: int) -> None:
        assert self.group
        split = self.session.selection.split if self.group.splits is None else int(self.group.splits[place])
        self.session.select(row=int(self.group.rows[place]), split=split)
        if self.view.result.dataset.pairs is None:
            self.view.go_to("Neighbours")
