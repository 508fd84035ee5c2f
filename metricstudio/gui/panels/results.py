"""The results table, with the verdict on the selected run and the settings that it chose."""

from collections import Counter
from functools import partial

from PySide6.QtCore import QModelIndex, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QFrame, QMenu, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from metricstudio.core.errors import InputError
from metricstudio.core.options import Value
from metricstudio.experiment.figures import FIGURES
from metricstudio.experiment.result import Run
from metricstudio.experiment.spec import MethodSpec
from metricstudio.gui import text, theme
from metricstudio.gui.painting import RIGHT, draw_text, text_width
from metricstudio.gui.panels.results_model import ASIDE, Index, ResultsModel, Role
from metricstudio.gui.session import Entry, Notice, Topic
from metricstudio.gui.widgets import (
    ElidedLabel,
    Table,
    button,
    column,
    frame,
    label,
    on_key,
    row,
    say,
    styled,
)
from metricstudio.gui.workbench import Workbench

_PADDING = 8


def usual_choice(run: Run) -> tuple[dict[str, Value], int]:
    """The settings that "auto" chose most often, and on how many splits."""
    choice, times = Counter(tuple(fold.chosen.items()) for fold in run.folds).most_common(1)[0]
    return dict(choice), times


class _CellPainter(QStyledItemDelegate):
    """Keeps a cell's colour when it is selected, and lines up an estimate with its interval."""

    aside_width = 0.0

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if index.column() == 0:
            super().paint(painter, option, index)
            return
        option.widget.style().drawControl(
            QStyle.ControlElement.CE_ItemViewItem, option, painter, option.widget
        )
        box = QRectF(option.rect).adjusted(_PADDING, 0, -_PADDING, -1)
        painter.save()
        if aside := index.data(ASIDE):
            draw_text(painter, box, aside, theme.current().muted, 11, RIGHT)
            box.setRight(box.right() - self.aside_width)
        colour, align = (
            index.data(Role.ForegroundRole).name(),
            Qt.AlignmentFlag(index.data(Role.TextAlignmentRole)),
        )
        draw_text(painter, box, index.data(), colour, 13, align, bold=index.data(Role.FontRole).bold())
        painter.restore()


class ResultsPanel(QFrame):
    resized = Signal()  # the height that it would like has changed

    def __init__(self, workbench: Workbench) -> None:
        super().__init__()
        self.session = workbench.session
        self.model = ResultsModel(self.session)
        self.table = self._table()
        self.protocol = ElidedLabel("small")
        self.outdated = label("Out of date: press Train", "warning")
        self.figures_menu = QMenu(self, toolTipsVisible=True)
        for key, figure in FIGURES.items():
            action = self.figures_menu.addAction(figure.title)
            action.setCheckable(True)
            action.setChecked(key in self.model.wanted)
            action.setToolTip(text.tip(figure.help))
            action.toggled.connect(partial(self._show_figure, key))
        figures = button("Figures", role="menu", help="Choose the table's columns.")
        figures.setMenu(self.figures_menu)

        self.hint = label("Press Train to compare the methods on this data.", "muted")
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.verdict = label(wrap=True)
        self.verdict.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.chosen = ElidedLabel("small")
        self.pin = button(
            "Pin these", self._pin, role="link", help="Fix these values in the method's options."
        )
        self.notes = label(role="warning", wrap=True)
        self._choice = frame(row(self.chosen, self.pin, spacing=12))
        self._choice.setFixedHeight(20)
        self._details = frame(
            column(self.verdict, self._choice, self.notes, spacing=0, margins=(14, 6, 14, 0))
        )
        heading = row(
            label("RESULTS", "heading"),
            self.protocol,
            self.outdated,
            figures,
            spacing=12,
            margins=(14, 3, 4, 0),
        )
        layout = column(heading, self.table, self.hint, self._details, spacing=0, margins=(0, 0, 0, 6))
        layout.setStretch(1, 1)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        styled(self, "card")
        self._height = 0

        self.session.watch(Topic.RUNS | Topic.THEME, self._refresh)
        self.session.watch(Topic.TRACE, self._note_training)
        self.session.watch(
            Topic.SELECTION | Topic.METHODS | Topic.SETTINGS | Topic.ACTIVITY, self._refresh_details
        )
        self._training: list[bool] = []
        self._refresh()

    def _table(self) -> QTableView:
        table = Table(self.model, "Results")
        self._cells = _CellPainter(table)
        table.setItemDelegate(self._cells)
        table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        table.setMinimumHeight(2 * Table.ROW_HEIGHT)
        header = table.horizontalHeader()

        header.setStretchLastSection(True)
        header.sectionClicked.connect(self._sort)
        table.clicked.connect(self._select)
        table.selectionModel().currentRowChanged.connect(self._step_to)
        on_key("Space", table, self._toggle)
        return table

    @property
    def entry(self) -> Entry | None:
        """The run that the lines below the table speak of: the selected one, or else the best."""
        finished = [entry for entry in self.session.entries if entry.run]
        return self.session.entry_of(self.session.selection.method) or min(
            finished,
            key=lambda entry: (not entry.run.verdict, entry.run.metrics.get("error", 2)) if entry.run else (),
            default=None,
        )

    def sizeHint(self) -> QSize:
        rows = len(self.model.entries) or len(self.session.methods)
        notes = self.notes.heightForWidth(self.width() - 30) if self.notes.text() else 0
        return QSize(
            600, 110 + Table.ROW_HEIGHT * rows + notes + 10 * self.table.horizontalScrollBar().isVisible()
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_columns()

    def _select(self, index: QModelIndex) -> None:
        self.session.select(method=self.model.entries[index.row()].method)

    def _step_to(self, index: QModelIndex) -> None:
        if index.isValid() and self.table.hasFocus() and self.model.entries[index.row()] is not self.entry:
            self._select(index)

    def _toggle(self) -> None:
        if self.entry:
            self.session.tick(self.entry, not self.entry.ticked)

    def _sort(self, column: int) -> None:
        self.model.sort_by(column)
        self._refresh()

    def _show_figure(self, key: str, shown: bool) -> None:
        self.model.wanted = self.model.wanted | {key} if shown else self.model.wanted - {key}
        self._refresh()

    def _note_training(self) -> None:
        training = [bool(entry.live) for entry in self.session.entries]
        if training != self._training:
            self._training = training
            self.model.refresh()

    def _refresh(self) -> None:
        self.model.refresh()
        self.table.setVisible(bool(self.model.entries))
        self.hint.setVisible(not self.model.entries)
        self._fit_columns()
        self._refresh_details()

    def _fit_columns(self) -> None:
        model, widths = self.model, []
        self.table.clearSpans()
        for line, entry in enumerate(model.entries):
            if entry.failed:
                self.table.setSpan(line, 1, 1, len(model.keys) - 1)
        for place in range(len(model.keys)):
            cells = [
                model.index(line, place)
                for line, entry in enumerate(model.entries)
                if not (place and entry.failed)
            ]
            aside = max(
                (text_width(each.data(ASIDE), 11) + 7 for each in cells if each.data(ASIDE)), default=0
            )
            if aside:
                self._cells.aside_width = aside = max(aside, text_width("  (95% interval)", 12))
            widest = max((text_width(each.data(), bold=True) for each in cells), default=0) + aside
            title = text_width(model.headerData(place, Qt.Orientation.Horizontal), 12) + 12
            widths.append(max(widest, title, 44) + 2 * _PADDING)
        room = self.width() - 14
        widths[-1] = 185
        widths[0] = max(180, min(widths[0] + 50, room - sum(widths[1:])))
        spare = min(24, max(0, room - sum(widths)) / len(widths))
        for place, width in enumerate(widths):
            self.table.setColumnWidth(place, int(width + spare))

    def _refresh_details(self) -> None:
        session, entry = self.session, self.entry
        protocol, notes = (session.result.protocol, session.result.notes) if session.result else ("", ())
        features = [note for note in notes if note.startswith("Features: ")]  # a fact; the rest are warnings
        self.protocol.setText(". ".join([protocol, *features]))
        self.outdated.setVisible(session.outdated and not session.training)
        say(self.notes, " ".join(note for note in notes if note not in features))
        run = entry.run if entry else None
        self._details.setVisible(bool(session.entries))
        self.verdict.setText(_sentence(run) if run else " ")
        styled(self.verdict, "failure" if run and run.failure else "")
        choice, times = usual_choice(run) if run and run.folds else ({}, 0)
        where = ""
        if run and times < len(run.folds):
            where = f" on {times} of {len(run.folds)} splits" if times > 1 else " on the first split"
        self.chosen.setText(f"Auto chose{where}: {text.settings(choice)}" if choice else "")
        self.pin.setVisible(bool(choice and entry and entry.method in session.methods))
        if entry in self.model.entries and entry:
            self.table.setAutoScroll(self.table.hasFocus())  # only the user moves the rows
            self.table.selectRow(self.model.entries.index(entry))
        if self._height != self.sizeHint().height():
            self._height = self.sizeHint().height()
            self.resized.emit()

    def _pin(self) -> None:
        entry = self.entry
        if entry and entry.run:
            values = dict(entry.method.options) | usual_choice(entry.run)[0]
            try:
                self.session.put_method(MethodSpec.of(entry.method.name, values), entry.method)
            except InputError as error:
                self.session.notify(Notice(str(error)))


def _sentence(run: Run) -> str:
    if run.failure:
        return f"{run.method.title} failed: {run.failure}"
    return run.verdict.text if run.verdict else f"{run.method.title} is the baseline for the other methods."
