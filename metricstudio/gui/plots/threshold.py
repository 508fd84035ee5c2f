"""A threshold on one run's pairs: its point on the ROC curve, the histograms it cuts and the 2 x 2 table."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from metricstudio.experiment.thresholds import PairScores
from metricstudio.gui.painting import CENTRE, RIGHT, draw_box, draw_mark, draw_text, text_width
from metricstudio.gui.plots.axes import Axes
from metricstudio.gui.plots.chart import Chart
from metricstudio.gui.plots.legend import draw_swatch
from metricstudio.gui.plots.panel import Axis, Key, Panel, Series
from metricstudio.gui.plots.plot import Plot, Rows
from metricstudio.gui.theme import Theme, faded

SAME, DIFFERENT = Key("Same", "accent_text", "area"), Key("Different", "warning", "area")
_HEAD, _CELL, _NAMES, _KEY = 18, 36, 78, 16
_TABLE = _HEAD + 2 * _CELL + 6


class RocChart(Chart):
    """With a ring at the threshold's rates. `plain` is what goes into a file."""

    def __init__(self, panel: Panel, plain: Plot) -> None:
        super().__init__([[panel]], keys=())
        self.plain = plain
        self.ring: tuple[Key, float, float] | None = None

    def parts(self) -> list[Plot]:
        return [self.plain]

    def paint(self, painter: QPainter, box: QRectF, theme: Theme) -> None:
        """The legend goes in the corner that ROC curves leave empty."""
        super().paint(painter, box, theme)
        inside, keys = self.axes(box)[0].inside, self.panels[0].keys
        shown = keys[: max(2, int(0.62 * inside.height() // _KEY))]
        if len(shown) < len(keys):
            shown[-1] = Key(f"and {len(keys) - len(shown) + 1} more", "surface", "none")
        width = min(max(text_width(key.name, 11) for key in shown) + 36, 0.74 * inside.width())
        corner = QRectF(0, 0, width, _KEY * len(shown) + 4)
        corner.moveBottomRight(inside.bottomRight() - QPointF(0, 6))
        draw_box(painter, corner, faded(theme.surface, 0.85), radius=4)
        for down, key in enumerate(shown):
            line = QRectF(corner.left() + 30, corner.top() + 2 + down * _KEY, width - 32, _KEY)
            draw_swatch(painter, QPointF(corner.left() + 15, line.center().y()), key, theme)
            draw_text(painter, line, key.name, theme.text, 11)

    def paint_over(self, painter: QPainter, box: QRectF, theme: Theme, pointer: QPointF | None) -> None:
        if self.ring:
            key, *rates = self.ring
            painter.setPen(QPen(QColor(theme.text), 2))
            painter.setBrush(QColor(key.colour(theme)))
            painter.drawEllipse(self.axes(box)[0].point(*rates), 5.5, 5.5)
        super().paint_over(painter, box, theme, pointer)


class ThresholdPlot(Plot):
    def __init__(self, key: Key, scores: PairScores, threshold: float) -> None:
        self.name = f"Pair distances: {key.name}"
        self.threshold, self.decisions = threshold, scores.decisions(threshold)
        edges = scores.edges
        series = tuple(
            Series(kind, (edges[1:] + edges[:-1]) / 2, scores.histogram(pairs))
            for kind, pairs in ((SAME, scores.same), (DIFFERENT, scores.different))
        )
        x = Axis("", (edges[0], edges[-1]), whole=scores.in_bits, meaning="Bits" if scores.in_bits else "Distance")
        y = Axis("", (0, 1.25 * float(np.max([each.y for each in series]))), percent=True, meaning="Pairs")
        title = f"Pairs by distance{' in bits' if scores.in_bits else ''}: {key.name}"
        self.panel = Panel(title, x, y, series, rule=threshold)

    def page(self) -> tuple[float, float]:
        return 440, 380

    def least_height(self, width: float) -> float:
        return _TABLE + 110

    def axes(self, box: QRectF) -> Axes:
        return Axes(self.panel, box.adjusted(0, 0, -2, -_TABLE))

    def _table(self) -> list[tuple[Key, list[tuple[str, int, bool]]]]:
        decided = self.decisions
        return [
            (SAME, [("true accepts", decided.true_accepts, True), ("false rejects", decided.false_rejects, False)]),
            (
                DIFFERENT,
                [("false accepts", decided.false_accepts, False), ("true rejects", decided.true_rejects, True)],
            ),
        ]

    def rows(self) -> Rows:
        counts: Rows = [[name, self.threshold, count] for _, cells in self._table() for name, count, _ in cells]
        return [*(line[:3] for line in Chart.of(self.panel).rows()), *counts]

    def paint(self, painter: QPainter, box: QRectF, theme: Theme) -> None:
        axes = self.axes(box)
        axes.paint(painter, theme)
        axes.paint_handle(painter, theme)
        top, width = box.bottom() - _TABLE, (box.width() - _NAMES - 18) / 2
        for across, heading in enumerate(("Accepted", "Rejected")):
            draw_text(
                painter,
                QRectF(box.left() + _NAMES + 8 + across * width, top, width, _HEAD),
                heading,
                theme.muted,
                11,
                CENTRE,
            )
        for down, (key, cells) in enumerate(self._table()):
            line = QRectF(box.left() + 8, top + _HEAD + down * _CELL, _NAMES, _CELL - 3)
            draw_swatch(painter, QPointF(line.left() + 6, line.center().y()), key, theme)
            draw_text(painter, line.adjusted(22, 0, 0, 0), key.name, theme.text, 12)
            total = max(1, sum(count for _, count, _ in cells))
            for across, (_, count, right) in enumerate(cells):
                cell = QRectF(line.right() + across * width, line.top(), width - 3, line.height())
                draw_box(painter, cell, theme.raised if right else theme.bad_soft, radius=5)
                indent = 20 if cell.width() > 84 else 0  # the headings alone say enough
                if indent:
                    draw_mark(painter, QPointF(cell.left() + 13, cell.center().y()), right, theme)
                share = f"{count / total:.{2 if indent else 1}%}"
                draw_text(painter, cell.adjusted(indent, 1, -5, -15), share, theme.text, 12, RIGHT, bold=True)
                draw_text(painter, cell.adjusted(indent, 16, -5, -2), f"{count:,}", theme.muted, 10, RIGHT)

    def target_at(self, point: QPointF, box: QRectF) -> bool | None:
        return self.axes(box).inside.contains(point) or None
