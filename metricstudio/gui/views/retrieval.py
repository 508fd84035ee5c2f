"""Finding a match in the gallery, and knowing when not to answer."""

from PySide6.QtWidgets import QWidget

from metricstudio.gui.plots.chart import Chart
from metricstudio.gui.plots.curves import BANDS, cmc_panel, refusal_panel
from metricstudio.gui.views.base import View


class RetrievalView(View):
    title = "Retrieval"
    help = "How early a match is found, and what refusing doubtful queries gains."
    needs_queries = "is no ranking to judge"

    def build(self) -> QWidget:
        self.canvas = self.add_canvas()
        return self.canvas

    def draw(self) -> None:
        runs = self.keyed_runs()
        self.caption.setText(f"Higher is better. {self.over_splits(BANDS)}")
        self.canvas.show_plot(Chart([[cmc_panel(runs)], [refusal_panel(runs)]]))
