"""Draws panels of curves, with one legend below them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QGraphicsPathItem

from metricstudio.gui.painting import draw_dot, draw_text, text_width
from metricstudio.gui.plots.panel import Axis, Key, Panel, Series
from metricstudio.gui.text import escape, tip
from metricstudio.gui.theme import Theme, faded, font

_DASHES = {"dashed": [3.5, 2.5], "dotted": [1.0, 2.0]}
_LINE = 19


def _pen(key: Key, width: float = 2, opacity: float = 1) -> QPen:
    pen = pg.mkPen(faded(key.colour, opacity), width=width)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if key.line in _DASHES:
        pen.setDashPattern(_DASHES[key.line])
    return pen


def _placed(values: Any, axis: Axis) -> np.ndarray:
    """Positions on an axis. What a logarithmic one cannot show becomes NaN."""
    values = np.asarray(values, float)
    return np.log10(np.where(values > 0, values, np.nan)) if axis.log else values


class _Scale(pg.AxisItem):
    """Few, round ticks. A logarithmic axis is fed logarithms, so that pyqtgraph's own mode is not needed."""

    spec = Axis()

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        most = max(2.0, size / (40 if self.orientation == "left" else 64))
        if not high > low:
            return []
        if self.spec.log and high - low > 0.7:
            factors = (1, 2, 5) if 3 * (high - low) <= most + 1 else (1,)
            decades = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / most))
            ticks = [decade + math.log10(factor) for decade in decades for factor in factors]
        else:
            start, end = (10**low, 10**high) if self.spec.log else (low, high)
            unit = 10.0 ** math.floor(math.log10((end - start) / most))
            step = next(
                unit * factor for factor in (1, 2, 5, 10) if (end - start) / (unit * factor) <= most + 1
            )
            step = max(step, 1.0) if self.spec.whole else step
            ticks = list(_placed(step * np.arange(math.ceil(start / step), end // step + 1), self.spec))
        return [(1.0, [tick for tick in ticks if low <= tick <= high])]

    def boundingRect(self) -> QRectF:
        return super().boundingRect().adjusted(-24, -8, 24, 8)  # pyqtgraph drops labels that reach outside

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        numbers = [10**value if self.spec.log else value for value in values]
        return [f"{100 * number:.6g}%" if self.spec.percent else f"{number:,.6g}" for number in numbers]

    def dress(self, spec: Axis, theme: Theme) -> None:
        self.spec = spec
        self.setStyle(tickFont=font(11), tickTextOffset=5, hideOverlappingLabels=False, tickAlpha=255)
        self.setPen(theme.border)
        self.setTickPen(theme.border)
        self.setTextPen(theme.muted)
        self.label.setFont(font(11))
        self.setLabel(escape(spec.title) or None, color=theme.muted)


class _Caption(pg.GraphicsWidget):
    """A panel's title, or the legend. Painted as plain text: pyqtgraph's own read markup and do not wrap."""

    def __init__(self, theme: Theme, page: pg.GraphicsWidget) -> None:
        super().__init__(page)
        self.theme, self.title = theme, ""
        self.keys: Sequence[Key] = ()

    def places(self) -> list[QRectF]:
        places, x, y = [], 0.0, 0.0
        for key in self.keys:
            width = min(30 + text_width(key.name, 12), 320)
            if x and x + width > self.width():
                x, y = 0.0, y + _LINE
            places.append(QRectF(x, y, width, _LINE))
            x += width + 18
        return places

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_text(painter, self.rect(), self.title, self.theme.text, 12, bold=True)
        for key, place in zip(self.keys, self.places(), strict=True):
            start = QPointF(place.left(), place.center().y())
            if key.line == "none":
                draw_dot(painter, start + QPointF(18, 0), key.colour, 4)
            else:
                painter.setPen(_pen(key))
                painter.drawLine(start, start + QPointF(22, 0))
            draw_text(painter, place.adjusted(29, 0, 0, 0), key.name, self.theme.text, 12)


class _Plot:
    """A view box with two axes: a fraction of the cost of pyqtgraph's PlotItem and its menus."""

    def __init__(self, theme: Theme, page: pg.GraphicsWidget) -> None:
        self.theme = theme
        self.caption = _Caption(theme, page)
        self.box = pg.ViewBox(page, enableMenu=False, enableMouse=False)
        self.left = _Scale("left", linkView=self.box, parent=page)
        self.bottom = _Scale("bottom", linkView=self.box, parent=page)
        for scale in (self.left, self.bottom):
            scale.setGrid(255)
            scale.setZValue(-1000)
            scale.enableAutoSIPrefix(False)

    @property
    def foot(self) -> int:
        return 40 if self.bottom.spec.title else 28

    def place(self, area: QRectF) -> None:
        side = 62 if self.left.spec.title else 48
        inside = area.adjusted(side, _LINE + 4, -16, -self.foot)
        self.caption.setGeometry(inside.left(), area.top(), inside.width() + 16, _LINE)
        self.box.setGeometry(inside)
        self.left.setWidth(side)
        self.left.setGeometry(area.left(), inside.top(), side, inside.height())
        self.bottom.setHeight(self.foot)
        self.bottom.setGeometry(inside.left(), inside.bottom(), inside.width(), self.foot)

    def show_panel(self, panel: Panel) -> None:
        self.caption.title = panel.title
        self.caption.update()
        self.left.dress(panel.y, self.theme)
        self.bottom.dress(panel.x, self.theme)
        self.box.clear()
        for series in panel.series:
            self._add(series, panel)
        self.box.setRange(
            xRange=_limits(panel.x, [series.x for series in panel.series]),
            yRange=_limits(panel.y, [series.y for series in panel.series]),
            padding=0,
        )

    def _add(self, series: Series, panel: Panel) -> None:
        x, y = _placed(series.x, panel.x), _placed(series.y, panel.y)
        shown = np.isfinite(x) & np.isfinite(y)
        if series.low is not None and series.high is not None:
            edge = np.append(_placed(series.low, panel.y)[shown], _placed(series.high, panel.y)[shown][::-1])
            band = QGraphicsPathItem(pg.arrayToQPath(np.append(x[shown], x[shown][::-1]), edge))
            band.setPen(Qt.PenStyle.NoPen)
            band.setBrush(faded(series.key.colour, 0.09))
            band.setZValue(-1)
            self.box.addItem(band)
        if series.key.line == "none" or shown.sum() == 1:
            filled = np.array(series.filled or [True] * len(x))[shown]
            self.box.addItem(
                pg.ScatterPlotItem(
                    x[shown],
                    y[shown],
                    size=7,
                    pen=pg.mkPen(series.key.colour, width=1.2),
                    brush=[pg.mkBrush(series.key.colour if kept else self.theme.surface) for kept in filled],
                    data=np.array(series.captions or [series.key.name] * len(x), object)[shown],
                    hoverable=True,
                    tip=lambda x, y, data: tip(data),
                    antialias=True,
                    useCache=False,
                )
            )
        else:
            pen = _pen(series.key, 1, 0.35) if series.faint else _pen(series.key)
            self.box.addItem(pg.PlotCurveItem(x[shown], y[shown], pen=pen, antialias=True))


def _limits(axis: Axis, values: list[np.ndarray]) -> tuple[float, float]:
    placed = _placed(axis.limits or np.concatenate([[], *values]), axis)
    placed = placed[np.isfinite(placed)]
    low, high = (placed.min(), placed.max()) if len(placed) else (0.0, 1.0)
    margin = (high - low) * (0.012 if axis.limits else 0.05) or (
        0.5 if axis.whole else 0.01 * (abs(high) or 1)
    )
    return float(low - margin), float(high + margin)


class _Page(pg.GraphicsWidget):
    """Columns of equal width above a legend."""

    def __init__(self, heights: list[int], theme: Theme) -> None:
        super().__init__()
        self.columns = [[_Plot(theme, self) for _ in range(height)] for height in heights]
        self.legend = _Caption(theme, self)

    def resizeEvent(self, event: Any = None) -> None:
        width = self.width() - 16
        self.legend.resize(width - 56, _LINE)
        legend_height = max((place.bottom() for place in self.legend.places()), default=0)
        height = self.height() - legend_height - 6
        self.legend.setGeometry(54, height + 2, width - 56, legend_height)
        for across, column in enumerate(self.columns):
            wide, top = width / len(self.columns), 0.0
            inside = (height - sum(plot.foot for plot in column)) / len(column)
            for plot in column:
                plot.place(QRectF(6 + across * wide, top, wide, inside + plot.foot))
                top += inside + plot.foot
        self.legend.update()


class Chart(pg.GraphicsView):
    """`columns` stays as it was given, for whoever wants the numbers; `paint` draws into any device."""

    def __init__(self) -> None:
        super().__init__()
        self.columns: Sequence[Sequence[Panel]] = ()
        self.legend: Sequence[Key] = ()
        self.plots: list[_Plot] = []
        self._made_for: tuple[list[int], Theme] | None = None
        self.setAntialiasing(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAcceptDrops(False)
        self.viewport().setAcceptDrops(False)

    @property
    def panels(self) -> list[Panel]:
        return [panel for column in self.columns for panel in column]

    def draw(self, columns: Sequence[Sequence[Panel]], legend: Sequence[Key], theme: Theme) -> None:
        """Show columns of panels side by side; the panels of a column stand above each other."""
        self.columns, self.legend = columns, legend
        shape = [len(column) for column in columns], theme
        if shape != self._made_for:
            self._made_for, self._page = shape, _Page(*shape)
            self.plots = [plot for column in self._page.columns for plot in column]
            self.setBackground(QColor(theme.surface))
            self.setCentralItem(self._page)
        for plot, panel in zip(self.plots, self.panels, strict=True):
            plot.show_panel(panel)
        self._page.legend.keys = legend
        self._page.resizeEvent()
        self.setAccessibleName("; ".join(panel.title for panel in self.panels))

    def paint(self, painter: QPainter, box: QRectF) -> None:
        self.scene().render(painter, box, QRectF(self.viewport().rect()))
