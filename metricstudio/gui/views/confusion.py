"""Which classes are taken for which."""

from PySide6.QtWidgets import QWidget

from metricstudio.gui import theme
from metricstudio.gui.plots.confusion import ConfusionPlot
from metricstudio.gui.views.base import View
from metricstudio.gui.widgets import scrolled

_MOST_CLASSES = 40  # beyond this, names cannot be read
_SELECTED_CLASSES = 12


class ConfusionView(View):
    title = "Confusion"
    help = "Which classes each method takes for which."
    needs_queries = "are no predicted classes"

    def build(self) -> QWidget:
        self.plot = ConfusionPlot()
        self.scope = self.add_choice("Which classes to show.", {"All classes": True, "Most confused": False})
        self.unit = self.add_choice(
            "Numbers of queries, or their share of the true class.", {"Counts": False, "Row shares": True}
        )
        return scrolled(self.plot)

    def draw(self) -> None:
        assert self.session.dataset is not None
        classes = self.session.dataset.classes
        whole = self.scope.currentData() and len(classes) <= _MOST_CLASSES
        most = _MOST_CLASSES if whole else _SELECTED_CLASSES
        self.scope.setVisible(_SELECTED_CLASSES < len(classes) <= _MOST_CLASSES)
        self.plot.draw(self.keyed_runs(), classes, theme.current(), most=most, shares=self.unit.currentData())
        shown, present = len(self.plot.shown), self.plot.present
        part = (
            f"The {shown} most confused of the {present:,} classes met, worst pairs first. "
            if shown < present
            else ""
        )
        self.caption.setText(part + "All on one colour scale. " + self.over_splits("Summed over {} splits."))
