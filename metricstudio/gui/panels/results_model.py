"""The cells of the results table."""

import math
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from metricstudio.experiment.figures import FIGURES, format_seconds
from metricstudio.experiment.result import Run
from metricstudio.gui import theme
from metricstudio.gui.painting import LEFT, RIGHT, dot_icon
from metricstudio.gui.session import Entry, Session
from metricstudio.gui.text import interval, tip

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ASIDE = Role.UserRole  # smaller text after a cell's own
_ROOT = QModelIndex()

_OTHER_COLUMNS = {
    "method": ("Method", "Tick the runs that the views should compare."),
    "fit": ("Fit", "Time to tune and fit the metric and build the index, on one split."),
    "query": ("Query", "Time to answer all the queries of one split."),
    "verdict": ("Against the baseline", "A paired test of the error, on the same splits."),
}


@dataclass(frozen=True)
class Cell:
    text: str = ""
    aside: str = ""
    order: float | str = math.inf  # the best sorts first
    help: str = ""
    tone: str = "text"  # a colour of the theme


def _verdict(entry: Entry) -> Cell:
    run = entry.run
    if run is None:
        return Cell("Training…" if entry.live else "Waiting", tone="muted")
    if run.failure:
        return Cell(f"Failed: {run.failure}", help=run.failure, tone="bad")
    if run.verdict is None:
        return Cell("Baseline", order=0.0, tone="muted")
    points = f"{abs(100 * run.verdict.change.mean):.2f} points"
    text, tone = {"better": (f"▲ Better by {points}", "good"), "worse": (f"▼ Worse by {points}", "bad")}.get(
        run.verdict.outcome, ("No clear difference", "muted")
    )
    return Cell(text, order=run.verdict.change.mean, help=run.verdict.text, tone=tone)


def _figure(run: Run, key: str) -> Cell:
    if key in run.seconds:
        return Cell(format_seconds(run.seconds[key]), order=run.seconds[key])
    if key not in run.estimates:
        return Cell("–", tone="faint")
    figure, estimate = FIGURES[key], run.estimates[key]
    span = interval(figure, estimate)
    return Cell(
        figure.format(estimate.mean),
        span if key == "error" else "",
        estimate.mean if figure.lower_is_better else -estimate.mean,
        f"95% interval: {span}" if span else "",
    )


def cell(entry: Entry, key: str) -> Cell:
    if key == "method":
        return Cell(entry.title, order=entry.title.casefold(), help=str(entry.method))
    if key == "verdict":
        return _verdict(entry)
    return _figure(entry.run, key) if entry.run and entry.succeeded else Cell()


class ResultsModel(QAbstractTableModel):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.wanted = {key for key, figure in FIGURES.items() if figure.main}
        self.keys: list[str] = []
        self.entries: list[Entry] = []
        self._cells: list[dict[str, Cell]] = []
        self._best: dict[str, str] = {}
        self._sorted_by = ""
        self._worst_first = False

    def refresh(self) -> None:
        runs = [entry.run for entry in self.session.entries if entry.run and entry.succeeded]
        # A main figure that no run has, such as mAP under a pair list, is left out.
        absent = {
            key for key in FIGURES if FIGURES[key].main and not any(key in run.estimates for run in runs)
        }
        figures = [key for key in FIGURES if key in self.wanted and not (runs and key in absent)]
        keys = ["method", *figures, "fit", "query", "verdict"]
        entries = list(self.session.entries)
        if self._sorted_by in keys:
            order = {entry: cell(entry, self._sorted_by).order for entry in entries}
            entries.sort(key=order.__getitem__, reverse=self._worst_first)
            entries.sort(key=lambda entry: order[entry] == math.inf)
        reshaped = (keys, entries) != (self.keys, self.entries)
        if reshaped:
            self.beginResetModel()
        self.keys, self.entries = keys, entries
        self._cells = [{key: cell(entry, key) for key in keys} for entry in entries]
        self._best = {}
        for key in figures:
            filled = [cells[key] for cells in self._cells if cells[key].order != math.inf]
            if len({each.text for each in filled}) > 1:
                self._best[key] = min(filled, key=lambda each: each.order).text
        if reshaped:
            self.endResetModel()
        elif entries:
            self.dataChanged.emit(self.index(0, 0), self.index(len(entries) - 1, len(keys) - 1))
        self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(keys) - 1)

    def sort_by(self, column: int) -> None:
        """Best first, then worst first, then the order of the methods again."""
        if self.keys[column] != self._sorted_by:
            self._sorted_by, self._worst_first = self.keys[column], False
        elif self._worst_first:
            self._sorted_by = ""
        else:
            self._worst_first = True
        self.refresh()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.keys)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Vertical or section >= len(self.keys):
            return None
        key = self.keys[section]
        title, help = _OTHER_COLUMNS.get(key) or (FIGURES[key].title, FIGURES[key].help)
        if role == Role.DisplayRole:
            falling = self._worst_first == (key not in FIGURES or FIGURES[key].lower_is_better)
            title += "  (95% interval)" * (key == "error")
            return title + ("" if key != self._sorted_by else " ↓" if falling else " ↑")
        if role == Role.ToolTipRole:
            return tip(help)
        return _alignment(key) if role == Role.TextAlignmentRole else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        entry, key = self.entries[index.row()], self.keys[index.column()]
        if entry.failed and key != "method":
            key = "verdict"  # the table spans the failure over the row
        shown = self._cells[index.row()][key]
        match role:
            case Role.DisplayRole:
                return shown.text
            case Role.UserRole:
                return shown.aside
            case Role.ToolTipRole:
                return tip(shown.help)
            case Role.TextAlignmentRole:
                return _alignment(key)
            case Role.ForegroundRole:
                return QColor(getattr(theme.current(), shown.tone))
            case Role.FontRole:
                return theme.font(bold=self._best.get(key) == shown.text)
            case Role.DecorationRole if key == "method":
                return dot_icon(theme.current().run_colour(entry.slot))
            case Role.CheckStateRole if key == "method":
                return Qt.CheckState.Checked if entry.ticked else Qt.CheckState.Unchecked
        return None

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return flags | Qt.ItemFlag.ItemIsUserCheckable if index.column() == 0 else flags

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if role == Role.CheckStateRole:
            self.session.tick(self.entries[index.row()], Qt.CheckState(value) == Qt.CheckState.Checked)
        return role == Role.CheckStateRole


def _alignment(key: str) -> Qt.AlignmentFlag:
    return LEFT if key in ("method", "verdict") else RIGHT
