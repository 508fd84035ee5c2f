"""Telling same-class pairs from different-class ones."""

from PySide6.QtWidgets import QWidget

from metricstudio.gui import theme
from metricstudio.gui.plots.chart import Chart
from metricstudio.gui.plots.curves import BANDS, roc_panel
from metricstudio.gui.views.base import View


class RocView(View):
    title = "ROC"
    help = "How well each distance tells same-class pairs from different-class pairs."

    def build(self) -> QWidget:
        self.chart = Chart()
        self.axis = self.add_choice(
            "A logarithmic axis opens up the low false-accept rates.",
            {"Linear axis": False, "Logarithmic axis": True},
        )
        return self.chart

    def draw(self) -> None:
        runs = self.keyed_runs()
        self.caption.setText(f"Higher and further left is better. {self.over_splits(BANDS)}")
        self.chart.draw(
            [[roc_panel(runs, log=self.axis.currentData())]], [key for key, _ in runs], theme.current()
        )
