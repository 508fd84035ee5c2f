"""Telling same-class pairs from different-class ones."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QWidget

from metricstudio.experiment.result import Fold
from metricstudio.experiment.thresholds import PairScores
from metricstudio.gui.gallery.pairs import WorstPairs
from metricstudio.gui.plots.chart import Chart
from metricstudio.gui.plots.curves import roc_panel
from metricstudio.gui.plots.panel import Series
from metricstudio.gui.plots.threshold import RocChart, ThresholdPlot
from metricstudio.gui.selection import Group
from metricstudio.gui.session import Topic
from metricstudio.gui.views.base import View
from metricstudio.gui.views.choices import RunChoice, SplitChoice, most_telling
from metricstudio.gui.widgets import button, frame, on_key, row

_WORST = 8


class RocView(View):
    title = "ROC"
    help = "How well each distance tells same-class pairs from different-class pairs."
    topics = Topic.RUNS | Topic.SELECTION

    _fold: Fold | None = None
    _moved: float | None = None  # the user's threshold, for `_fold`

    def build(self) -> QWidget:
        self.canvas, self.histograms, self.pairs = self.add_canvas(), self.add_canvas(), self.add_canvas()
        self.canvas.dragged.connect(self._drag_on_curve)
        self.histograms.dragged.connect(self._drag_on_histograms)
        self.pairs.picked.connect(self._open_pair)
        self.reset = button(
            "Reset", partial(self.move_threshold, None), role="link", help="Back to the first threshold."
        )
        self.run, self.split = RunChoice("The run whose threshold is shown."), SplitChoice(self.session)
        self.run.activated.connect(lambda: self.session.select(method=self.run.entry.method))
        for control in (self.reset, self.run, self.split):
            self.controls.addWidget(control)
        self.axis = self.add_choice(
            "A logarithmic axis opens up the low false-accept rates.", {"Linear": False, "Logarithmic": True}
        )
        for keys, steps in (("Left", -1), ("Right", 1)):
            on_key(keys, self, partial(self._nudge, steps), anywhere=True)
        body = row(spacing=0)
        for canvas, share in ((self.canvas, 38), (self.histograms, 31), (self.pairs, 31)):
            body.addWidget(canvas, share)
        return frame(body)

    def show_thumbnails(self) -> None:
        self.pairs.redraw()

    def draw(self) -> None:
        entries, number = self.session.compared, self.session.selection.split
        shown = most_telling(entries, self.session)
        self.run.offer(entries, shown)
        self.run.setCurrentIndex(entries.index(shown))
        self.split.refresh()
        assert shown.run
        fold, self._key = shown.run.folds[number], self.key(shown)
        if fold is not self._fold:
            self._fold, self._moved = fold, None
            self.scores = PairScores.of(
                self.result.splits[number].pairs, fold.pair_distances, in_bits=shown.method.counts_bits
            )
        panel = plain = roc_panel(self.keyed_runs(), log=self.axis.currentData())
        if len(shown.run.folds) > 1:  # the ring lies on this split's own curve, not on the mean
            own = Series(self._key._replace(line="solid"), fold.curves["roc"].x, fold.curves["roc"].y, faint=True)
            panel = replace(
                panel, title=f"ROC: mean ± 1 SD, and split {number + 1} (thin)", series=(*panel.series, own)
            )
        self.chart = RocChart(panel, Chart.of(plain))
        self.canvas.show_plot(self.chart)
        self.move_threshold(self._moved)

    def move_threshold(self, moved: float | None) -> None:
        """None is the threshold that was set on validation pairs."""
        assert self._fold
        scores, validated = self.scores, self._fold.threshold
        if moved is not None:
            moved = scores.within_reach(moved)
            threshold, how = (
                round(moved) if scores.in_bits else moved,
                "Moved on the test pairs, so these rates are optimistic.",
            )
        elif validated is None:
            threshold, how = (
                scores.threshold_at(0.1),
                "Drag the threshold. Too few rows to validate one: it starts at 10% false accepts.",
            )
        else:
            threshold, how = (
                np.floor(validated) if scores.in_bits else validated,
                "Drag the threshold; it was set on validation pairs.",
            )
        self._moved = moved
        self.reset.setVisible(moved is not None)
        missing = "" if self.has_data else " Pictures need the data."
        self.caption.setText(f"{how}{missing}")
        self.cut = ThresholdPlot(self._key, scores, float(threshold))
        self.histograms.show_plot(self.cut)
        self.pairs.show_plot(WorstPairs(self.pictures, self._key, scores.worst(threshold, _WORST), scores.in_bits))
        self.chart.ring = self._key, self.cut.decisions.false_accept_rate, self.cut.decisions.true_accept_rate
        self.canvas.viewport().update()

    def _drag_on_curve(self, path: list[QPointF]) -> None:
        axes = self.chart.axes(self.canvas.box)[0]
        if axes.inside.adjusted(-8, -8, 8, 8).contains(path[0]):
            self.move_threshold(self.scores.threshold_at(axes.x_at(path[-1])))

    def _drag_on_histograms(self, path: list[QPointF]) -> None:
        axes = self.cut.axes(self.histograms.box)
        if axes.area.contains(path[0]):
            self.move_threshold(axes.x_at(path[-1]))

    def _nudge(self, steps: int) -> None:
        if self.why_not() is None:
            step = 1 if self.scores.in_bits else np.ptp(self.scores.edges) / 100
            self.move_threshold(self.cut.threshold + steps * step)

    def _open_pair(self, rows: list[int]) -> None:
        if self.result.dataset.pairs is None:
            title = " and ".join(map(self.pictures.name, rows))
            self.session.select(
                row=rows[0], group=Group(title, np.array(rows), np.full(2, self.session.selection.split))
            )
            self.go_to("Neighbours")
