"""The widget that shows a plot."""

import math

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QContextMenuEvent,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from metricstudio.gui import theme
from metricstudio.gui.plots.plot import Plot

SMOOTH = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform


class Canvas(QAbstractScrollArea):
    """Keeps a picture of the part in sight, so that following the pointer repaints only `Plot.paint_over`."""

    picked = Signal(object)  # a click on one of the plot's targets
    dragged = Signal(list)  # the pointer's path since the button went down
    dropped = Signal(list)
    menu_wanted = Signal(QPoint)

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self.pointer: QPointF | None = None
        self._path: list[QPointF] = []
        self._picture: QPixmap | None = None
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setMouseTracking(True)
        self.verticalScrollBar().setSingleStep(24)

    def show_plot(self, plot: Plot) -> None:
        self.plot = plot
        self.setAccessibleName(plot.name)
        self._fit()

    @property
    def box(self) -> QRectF:
        """Where the plot lies in the viewport."""
        bar, size = self.verticalScrollBar(), self.viewport().size()
        return QRectF(0, -bar.value(), size.width(), size.height() + bar.maximum())

    def redraw(self) -> None:
        self._picture = None
        self.viewport().update()

    def _fit(self) -> None:
        # Measured as if the scroll bar were there, or its coming could take away the need for it.
        width, height = self.width() - self.verticalScrollBar().sizeHint().width(), self.viewport().height()
        needed = self.plot.least_height(width) if self.plot else 0
        self.verticalScrollBar().setRange(0, max(0, math.ceil(needed) - height))
        self.verticalScrollBar().setPageStep(height)
        self.redraw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.redraw()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.plot is None:
            return
        viewport, colours, density = self.viewport(), theme.current(), self.devicePixelRatioF()
        if self._picture is None or self._picture.devicePixelRatio() != density:
            self._picture = QPixmap(viewport.size() * density)
            self._picture.setDevicePixelRatio(density)
            self._picture.fill(QColor(colours.surface))
            with QPainter(self._picture) as painter:
                painter.setRenderHints(SMOOTH)
                painter.setClipRect(viewport.rect())
                self.plot.paint(painter, self.box, colours)
        with QPainter(viewport) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setRenderHints(SMOOTH)
            painter.setClipRect(viewport.rect())
            self.plot.paint_over(painter, self.box, colours, None if self._path else self.pointer)

    def _target(self, point: QPointF) -> object | None:
        return self.plot.target_at(point, self.box) if self.plot else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._path = [event.position()]
            self.dragged.emit(self._path)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointer = event.position()
        if self._path:
            self._path.append(self.pointer)
            self.dragged.emit(self._path)
        elif self._target(self.pointer) is None:
            self.viewport().unsetCursor()
        else:
            self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        path, self._path = self._path, []
        if path:
            self.dropped.emit(path)
            still = all((point - path[0]).manhattanLength() < 6 for point in path)
            if still and (target := self._target(path[0])) is not None:
                self.picked.emit(target)
        self.viewport().update()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.menu_wanted.emit(event.globalPos())

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self.pointer = None
            self.viewport().update()
        elif isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip and self.plot:
            QToolTip.showText(event.globalPos(), self.plot.tip_at(QPointF(event.pos()), self.box), self)
            return True
        return super().viewportEvent(event)
