"""Draws panels of curves, with one legend below them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QGraphicsPathItem

from metricstudio.gui.painting import CENTRE, RIGHT, draw_dot, draw_text, text_width
from metricstudio.gui.plots.panel import Axis, Key, Panel, Series
from metricstudio.gui.text import tip
from metricstudio.gui.theme import Theme, faded

_DASHES = {"dashed": [3.5, 2.5], "dotted": [1.0, 2.0]}
_LINE = 19


def _pen(key: Key, width: float, opacity: float = 1) -> QPen:
    pen = pg.mkPen(faded(key.colour, opacity), width=width)
    pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if key.line in _DASHES:
        pen.setDashPattern(_DASHES[key.line])
    return pen


class _Legend(pg.GraphicsWidget):
    """Painted as plain text: pyqtgraph's own reads markup and does not wrap."""

    def __init__(self, theme: Theme, page: pg.GraphicsWidget) -> None:
        super().__init__(page)
        self.theme = theme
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
        for key, place in zip(self.keys, self.places(), strict=True):
            start = QPointF(place.left(), place.center().y())
            if key.line == "none":
                draw_dot(painter, start + QPointF(18, 0), key.colour, 4)
            else:
                pen = _pen(key, 2)
                pen.setCosmetic(False)
                painter.setPen(pen)
                painter.drawLine(start, start + QPointF(22, 0))
            draw_text(painter, place.adjusted(29, 0, 0, 0), key.name, self.theme.text, 12)


class _Plot(pg.GraphicsWidget):
    """A view box, with its title and axes painted around it.

    pyqtgraph's own axes are slow to build and come out at the wrong scale in SVG and PDF.
    """

    def __init__(self, theme: Theme, page: pg.GraphicsWidget) -> None:
        super().__init__(page)
        self.theme = theme
        self.panel = Panel("", Axis(), Axis(), ())
        self.box = pg.ViewBox(self, enableMenu=False, enableMouse=False)

    @property
    def foot(self) -> int:
        return 40 if self.panel.x.title else 28

    def place(self, area: QRectF) -> None:
        self.setGeometry(area)
        self.box.setGeometry(
            self.rect().adjusted(62 if self.panel.y.title else 48, _LINE + 4, -16, -self.foot)
        )
        self.update()

    def show_panel(self, panel: Panel, density: float) -> None:
        self.panel = panel
        self.box.setRange(
            xRange=panel.x.span([series.x for series in panel.series]),
            yRange=panel.y.span([series.y for series in panel.series]),
            padding=0,
        )
        self.box.clear()
        for series in panel.series:
            self._add(series, panel, density)

    def paint(self, painter: QPainter, *_: Any) -> None:
        panel, theme, inside = self.panel, self.theme, self.box.geometry()
        (left, right), (bottom, top) = self.box.viewRange()
        draw_text(
            painter,
            QRectF(inside.left(), 0, inside.width() + 16, _LINE),
            panel.title,
            theme.text,
            12,
            bold=True,
        )
        grid = [
            QLineF(inside.topLeft(), inside.bottomLeft()),
            QLineF(inside.bottomLeft(), inside.bottomRight()),
        ]
        for place, text in panel.x.ticks(left, right, inside.width() / 64):
            x = inside.left() + inside.width() * (place - left) / (right - left)
            grid.append(QLineF(x, inside.top(), x, inside.bottom()))
            draw_text(painter, QRectF(x - 32, inside.bottom() + 4, 64, 14), text, theme.muted, 11, CENTRE)
        for place, text in panel.y.ticks(bottom, top, inside.height() / 40):
            y = inside.bottom() - inside.height() * (place - bottom) / (top - bottom)
            grid.append(QLineF(inside.left(), y, inside.right(), y))
            draw_text(painter, QRectF(0, y - 7, inside.left() - 5, 14), text, theme.muted, 11, RIGHT)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        painter.setPen(QColor(theme.border))
        painter.drawLines(grid)
        below = QRectF(inside.left(), inside.bottom() + 20, inside.width(), 14)
        draw_text(painter, below, panel.x.title, theme.muted, 11, CENTRE)
        painter.rotate(-90)
        draw_text(
            painter, QRectF(-inside.bottom(), 2, inside.height(), 14), panel.y.title, theme.muted, 11, CENTRE
        )

    def _add(self, series: Series, panel: Panel, density: float) -> None:
        x, y = panel.x.placed(series.x), panel.y.placed(series.y)
        shown = np.isfinite(x) & np.isfinite(y)
        if series.low is not None and series.high is not None:
            edge = np.append(panel.y.placed(series.low)[shown], panel.y.placed(series.high)[shown][::-1])
            band = QGraphicsPathItem(pg.arrayToQPath(np.append(x[shown], x[shown][::-1]), edge))
            band.setPen(Qt.PenStyle.NoPen)
            band.setBrush(faded(series.key.colour, 0.07))
            band.setZValue(-1)
            self.box.addItem(band)
        if series.key.line == "none" or shown.sum() == 1:
            filled = np.array(series.filled or [True] * len(x))[shown]
            self.box.addItem(
                pg.ScatterPlotItem(
                    x[shown],
                    y[shown],
                    size=7,
                    pen=pg.mkPen(series.key.colour, width=1.2 * density),
                    brush=[pg.mkBrush(series.key.colour if kept else self.theme.surface) for kept in filled],
                    data=np.array(series.captions or [series.key.name] * len(x), object)[shown],
                    hoverable=True,
                    tip=lambda x, y, data: tip(data),
                    antialias=True,
                    useCache=False,
                )
            )
        else:
            pen = _pen(series.key, density, 0.35) if series.faint else _pen(series.key, 2 * density)
            self.box.addItem(pg.PlotCurveItem(x[shown], y[shown], pen=pen, antialias=True))


class _Page(pg.GraphicsWidget):
    """Columns of equal width above a legend."""

    def __init__(self, heights: list[int], theme: Theme) -> None:
        super().__init__()
        self.columns = [[_Plot(theme, self) for _ in range(height)] for height in heights]
        self.legend = _Legend(theme, self)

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

    def __init__(self, density: float | None = None) -> None:
        """Curves' widths count in device pixels, of which `density` make a point. None asks the screen."""
        super().__init__()
        self.density = density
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
            plot.show_panel(panel, self.density or self.devicePixelRatioF())
        self._page.legend.keys = legend
        self._page.resizeEvent()
        self.setAccessibleName("; ".join(panel.title for panel in self.panels))

    def paint(self, painter: QPainter, box: QRectF) -> None:
        self.scene().render(painter, box, QRectF(self.viewport().rect()))
