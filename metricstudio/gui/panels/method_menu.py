"""The menu that adds a method: the registry's groups, each method with a line on when to use it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu, QWidget

from metricstudio.experiment.registry import METHODS
from metricstudio.gui import theme
from metricstudio.gui.painting import draw_text, text_width
from metricstudio.gui.text import tip

_LEFT, _GAP = 10, 20


class MethodMenu(QMenu):
    def __init__(self, parent: QWidget, add: Callable[[str], None], add_embedding: Callable[[], None]) -> None:
        super().__init__(parent)
        self.setProperty("role", "catalogue")
        self.summaries: dict[QAction, str] = {}
        self._headings: dict[QAction, str] = {}
        for group in dict.fromkeys(method.group for method in METHODS.values()):
            self._heading(group)
            for name, method in METHODS.items():
                if method.group == group:
                    self._entry(method.title, method.summary, partial(add, name))
        self.addSeparator()
        about = "Judge vectors computed elsewhere: a table or array with one for each row."
        self.embedding = self._entry("Embeddings from a file…", about, add_embedding)
        self._indent = _LEFT + _GAP + max(text_width(action.text()) for action in self.summaries)
        self.setMinimumWidth(round(self._indent + max(text_width(line, 12) for line in self.summaries.values()) + _GAP))

    def _heading(self, text: str) -> None:
        if self._headings:
            self.addSeparator()
        action = self.addAction(" ")
        action.setEnabled(False)
        self._headings[action] = text.upper()

    def _entry(self, title: str, summary: str, chosen: Callable[[], None]) -> QAction:
        action = self.addAction(title, chosen)
        action.setWhatsThis(tip(summary))  # for screen readers, which cannot see what is painted
        self.summaries[action] = summary
        return action

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        colours = theme.current()
        with QPainter(self) as painter:
            for action, text in self._headings.items():
                box = self.actionGeometry(action).toRectF().adjusted(_LEFT, 0, 0, 0)
                draw_text(painter, box, text, colours.muted, 11, bold=True)
            for action, text in self.summaries.items():
                box = self.actionGeometry(action).toRectF().adjusted(self._indent, 0, 0, 0)
                draw_text(painter, box, text, colours.muted if action.isEnabled() else colours.faint, 12)
