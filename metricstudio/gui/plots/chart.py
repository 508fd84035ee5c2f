"""Draws panels of curves, with one legend below them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QGraphicsGridLayout, QGraphicsPathItem, QSizePolicy

from metricstudio.gui.painting import draw_dot, draw_text, text_width
from metricstudio.gui.plots.panel import Axis, Key, Panel, Series
from metricstudio.gui.text import escape, tip
from metricstudio.gui.theme import Theme, faded, font

_DASHES = {"dashed": [3.5, 2.5], "dotted": [1.0, 2.0]}
_LEGEND_LINE = 19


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

    def __init__(self, theme: Theme, title: str = "") -> None:
        super().__init__()
        self.theme, self.title = theme, title
        self.keys: Sequence[Key] = ()
        self.setFixedHeight(_LEGEND_LINE)

    def _places(self) -> list[QRectF]:
        places, x, y = [], 0.0, 0.0
        for key in self.keys:
            width = min(30 + text_width(key.name, 12), 320)
            if x and x + width > self.width():
                x, y = 0.0, y + _LEGEND_LINE
            places.append(QRectF(x, y, width, _LEGEND_LINE))
            x += width + 18
        return places

    def resizeEvent(self, event: Any = None) -> None:
        self.setFixedHeight(max((place.bottom() for place in self._places()), default=_LEGEND_LINE))

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_text(painter, self.rect(), self.title, self.theme.text, 12, bold=True)
        for key, place in zip(self.keys, self._places(), strict=True):
            start = QPointF(place.left(), place.center().y())
            if key.line == "none":
                draw_dot(painter, start + QPointF(18, 0), key.colour, 4)
            else:
                painter.setPen(_pen(key))
                painter.drawLine(start, start + QPointF(22, 0))
            draw_text(painter, place.adjusted(29, 0, 0, 0), key.name, self.theme.text, 12)


class _Plot(pg.GraphicsWidget):
    """A view box with two axes: a fraction of the cost of pyqtgraph's PlotItem and its menus."""

    def __init__(self, theme: Theme) -> None:
        super().__init__()
        self.theme = theme
        self.caption = _Caption(theme)
        self.box = pg.ViewBox(enableMenu=False, enableMouse=False)
        self.left = _Scale("left", linkView=self.box)
        self.bottom = _Scale("bottom", linkView=self.box)
        grid = QGraphicsGridLayout(self)
        grid.setSpacing(0)
        grid.setContentsMargins(0, 0, 8, 0)
        for item, place in (
            (self.caption, (0, 1)),
            (self.left, (1, 0)),
            (self.box, (1, 1)),
            (self.bottom, (2, 1)),
        ):
            grid.addItem(item, *place)
        for scale in (self.left, self.bottom):
            scale.setGrid(255)
            scale.setZValue(-1000)
            scale.enableAutoSIPrefix(False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def show_panel(self, panel: Panel) -> None:
        self.caption.title = panel.title
        self.caption.update()
        self.left.dress(panel.y, self.theme)
        self.bottom.dress(panel.x, self.theme)
        self.left.setWidth(62 if panel.y.title else 48)
        self.bottom.setHeight(38 if panel.x.title else 22)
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
        if self._made_for != ([len(column) for column in columns], theme):
            self._made_for = [len(column) for column in columns], theme
            self._lay_out(*self._made_for)
        for plot, panel in zip(self.plots, self.panels, strict=True):
            plot.show_panel(panel)
        self._legend.keys = legend
        self._legend.resizeEvent()
        self._legend.update()

    def paint(self, painter: QPainter, box: QRectF) -> None:
        self.scene().render(painter, box, QRectF(self.viewport().rect()))

    def _lay_out(self, heights: list[int], theme: Theme) -> None:
        self.setBackground(QColor(theme.surface))
        page = pg.GraphicsWidget()
        grid = QGraphicsGridLayout(page)
        grid.setContentsMargins(6, 2, 10, 4)
        grid.setSpacing(4)
        self.plots = []
        rows = math.lcm(*heights)
        for across, height in enumerate(heights):
            for down in range(height):
                self.plots.append(_Plot(theme))
                grid.addItem(self.plots[-1], down * rows // height, across, rows // height, 1)
        self._legend = _Caption(theme)
        indented = QGraphicsGridLayout()
        indented.setContentsMargins(48, 0, 0, 0)
        indented.addItem(self._legend, 0, 0)
        grid.addItem(indented, rows, 0, 1, len(heights))
        self.setCentralItem(page)
