"""Which classes are taken for which."""

from PySide6.QtWidgets import QWidget

from metricstudio.experiment.browsing import Queries
from metricstudio.gui.plots.confusion import Cell, ConfusionPlot
from metricstudio.gui.plots.panel import Key
from metricstudio.gui.selection import Group
from metricstudio.gui.session import Topic
from metricstudio.gui.text import counted
from metricstudio.gui.views.base import View
from metricstudio.gui.views.tray import Tray
from metricstudio.gui.widgets import frame, row

_MOST_CLASSES = 40  # beyond this, names cannot be read
_SELECTED_CLASSES = 12


class ConfusionView(View):
    title = "Confusion"
    help = "Which classes each method takes for which."
    topics = Topic.RUNS | Topic.SELECTION
    needs_queries = "are no predicted classes"

    _picked: tuple[Key, int, int] | None = None  # the run, the true class and the predicted one

    def build(self) -> QWidget:
        self.canvas, self.tray = self.add_canvas(), Tray(self)
        self.canvas.picked.connect(self.pick)
        self.scope = self.add_choice("Which classes to show.", {"All classes": True, "Most confused": False})
        self.unit = self.add_choice(
            "Numbers of queries, or their share of the true class.", {"Counts": False, "Row shares": True}
        )
        return frame(row(self.canvas, self.tray, spacing=0))

    def show_thumbnails(self) -> None:
        self.tray.canvas.redraw()

    def pick(self, cell: Cell) -> None:
        plot, queries = self.plot, Queries(self.result.dataset, self.result.splits)
        (key, run), true, predicted = (
            self.keyed_runs()[cell.matrix],
            plot.shown[cell.down],
            plot.shown[cell.across],
        )
        inside = queries.taken_for(run, true, predicted)
        self._picked = key, true, predicted
        group = Group(
            f"{plot.describe(cell)} by {key.name}", queries.rows[inside], queries.split_numbers[inside]
        )
        self.tray.pick(group, counted(len(group.rows), "query", "queries"))

    def draw(self) -> None:
        classes, runs = self.result.dataset.classes, self.keyed_runs()
        whole = self.scope.currentData() and len(classes) <= _MOST_CLASSES
        most = _MOST_CLASSES if whole else _SELECTED_CLASSES
        self.scope.setVisible(_SELECTED_CLASSES < len(classes) <= _MOST_CLASSES)
        self.plot = plot = ConfusionPlot(runs, classes, most=most, shares=self.unit.currentData())
        self.tray.refresh()
        keys, shown = [key for key, _ in runs], plot.shown.tolist()
        if self.tray.group and self._picked:
            key, true, predicted = self._picked
            if key in keys and true in shown and predicted in shown:
                plot.chosen = Cell(keys.index(key), shown.index(true), shown.index(predicted))
        self.canvas.show_plot(plot)
        part = (
            f"The {len(shown)} most confused of {plot.present:,} classes, worst pairs first. "
            if len(shown) < plot.present
            else ""
        )
        self.caption.setText(
            f"{part}Click a cell to see its queries. {self.over_splits('Summed over {} splits.')}"
        )
