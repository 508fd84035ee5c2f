"""Small things that several widgets paint."""

from functools import cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QIcon, QPainter, QPen, QPixmap

from metricstudio.gui.theme import Theme, font

LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
CENTRE = Qt.AlignmentFlag.AlignCenter


def text_width(text: str, pixels: int = 13, *, bold: bool = False) -> float:
    return QFontMetricsF(font(pixels, bold=bold)).horizontalAdvance(text) + 1


def draw_text(
    painter: QPainter,
    box: QRectF,
    text: str,
    colour: str,
    pixels: int = 13,
    align: Qt.AlignmentFlag = LEFT,
    *,
    bold: bool = False,
    elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
) -> None:
    """One line of plain text, shortened to fit."""
    painter.setFont(font(pixels, bold=bold))
    painter.setPen(QColor(colour))
    fitted = QFontMetricsF(painter.font()).elidedText(text.replace("\n", " "), elide, box.width())
    painter.drawText(box, align | Qt.TextFlag.TextDontClip, fitted)


def draw_box(
    painter: QPainter, box: QRectF, fill: QColor | str | None, edge: str | None = None, radius: float = 6
) -> None:
    painter.setBrush(QColor(fill) if fill else Qt.BrushStyle.NoBrush)
    painter.setPen(QColor(edge) if edge else Qt.PenStyle.NoPen)
    painter.drawRoundedRect(box.adjusted(0.5, 0.5, -0.5, -0.5) if edge else box, radius, radius)


def draw_dot(painter: QPainter, centre: QPointF, colour: str, radius: float = 5) -> None:
    draw_box(painter, QRectF(centre.x() - radius, centre.y() - radius, 2 * radius, 2 * radius), colour, None, radius)


def draw_mark(painter: QPainter, centre: QPointF, right: bool, theme: Theme) -> None:
    """A tick or, on a filled square, a cross: the shapes differ as well as the colours."""
    if not right:
        draw_box(painter, QRectF(centre.x() - 6, centre.y() - 6, 12, 12), theme.bad, None, 3)
    pen = QPen(QColor(theme.good if right else theme.surface), 1.7)
    pen.setCapStyle(Qt.PenCapStyle.RoundCap)
    painter.setPen(pen)
    strokes = [(-4, 0.3, -1.4, 3), (-1.4, 3, 4, -3)] if right else [(-2.5, -2.5, 2.5, 2.5), (-2.5, 2.5, 2.5, -2.5)]
    for x1, y1, x2, y2 in strokes:
        painter.drawLine(centre + QPointF(x1, y1), centre + QPointF(x2, y2))


@cache
def dot_icon(colour: str) -> QIcon:
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        draw_dot(painter, QPointF(32, 32), colour, 20)
    dot = QIcon(pixmap)
    dot.addPixmap(pixmap, QIcon.Mode.Selected)  # or Qt tints it
    return dot
