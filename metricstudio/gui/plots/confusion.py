"""Confusion matrices side by side, on one colour scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QImage, QLinearGradient, QPainter, QResizeEvent

from metricstudio.experiment.result import Confusion
from metricstudio.gui.painting import CENTRE, LEFT, RIGHT, draw_dot, draw_text, text_width
from metricstudio.gui.plots.curves import Keyed
from metricstudio.gui.plots.panel import Key
from metricstudio.gui.text import counted, tip
from metricstudio.gui.theme import LIGHT, Theme
from metricstudio.gui.widgets import Painted

_TITLE, _FOOT, _GAP, _MARGIN = 32, 26, 18, 14
_SMALLEST_CELL, _SMALLEST_SIDE = 7, 130


@dataclass(frozen=True, eq=False)
class Matrix:
    key: Key
    counts: np.ndarray  # (shown, shown), a row for each true class
    totals: np.ndarray  # (shown,) all the queries of each true class, wherever they went


def classes_to_show(confusions: Sequence[Confusion], most: int) -> tuple[np.ndarray, int]:
    """The classes that occur, and their number. Of more than `most`, those of the most confused pairs, worst first."""
    true, predicted, counts = (
        np.concatenate([getattr(each, name) for each in confusions])
        for name in ("true", "predicted", "counts")
    )
    present = np.union1d(true, predicted)
    if len(present) <= most:
        return present, len(present)
    wrong = true != predicted
    pairs, place = np.unique(true[wrong].astype(np.int64) << 32 | predicted[wrong], return_inverse=True)
    worst = pairs[np.argsort(-np.bincount(place, counts[wrong]), kind="stable")[: most * most]]
    ranked = [*np.column_stack([worst >> 32, worst & 0xFFFFFFFF]).ravel(), *present[:most]]
    return np.array(list(dict.fromkeys(ranked))[:most]), len(present)


def cut_out(key: Key, confusion: Confusion, shown: np.ndarray, classes: int) -> Matrix:
    """The cells among the `shown` classes, without ever making the whole matrix."""
    place = np.full(classes, -1)
    place[shown] = np.arange(len(shown))
    down, across = place[confusion.true], place[confusion.predicted]
    inside = (down >= 0) & (across >= 0)
    counts = np.zeros((len(shown), len(shown)), np.int64)
    counts[down[inside], across[inside]] = confusion.counts[inside]
    return Matrix(key, counts, np.bincount(confusion.true, confusion.counts, classes)[shown])


class ConfusionPlot(Painted):
    """Mistakes set the colour scale: beside the diagonal they would all look blank. The diagonal is grey."""

    def __init__(self) -> None:
        super().__init__()
        self.matrices: list[Matrix] = []
        self.shown = np.zeros(0, int)
        self.names: list[str] = []
        self.present = 0
        self.shares = False
        self.theme = LIGHT
        self.top = 1.0  # the value with the deepest colour

    def draw(
        self, runs: Keyed, classes: Sequence[str], theme: Theme, *, most: int, shares: bool = False
    ) -> None:
        confusions = [(key, run.confusion) for key, run in runs if run.confusion is not None]
        self.shown, self.present = classes_to_show([confusion for _, confusion in confusions], most)
        self.matrices = [cut_out(key, confusion, self.shown, len(classes)) for key, confusion in confusions]
        self.names = [classes[label] for label in self.shown]
        self.theme, self.shares = theme, shares
        mistakes = ~np.eye(len(self.shown), dtype=bool)
        self.top = max(float(self.values(matrix)[mistakes].max(initial=0)) for matrix in self.matrices) or 1.0
        widest = max(text_width(name, 10) for name in self.names)
        self._label_width = min(widest, 104) + 6
        self._widest = widest
        self._ask_for_room()
        self.update()

    def values(self, matrix: Matrix) -> np.ndarray:
        return matrix.counts / np.maximum(matrix.totals, 1)[:, None] if self.shares else matrix.counts

    def cell_at(self, point: QPointF) -> tuple[Matrix, int, int] | None:
        """The matrix under a point, with the row and column among the shown classes."""
        for matrix, square in zip(self.matrices, self.squares(QRectF(self.rect())), strict=True):
            down, across = (
                (point.y() - square.top()) / square.height(),
                (point.x() - square.left()) / square.width(),
            )
            if 0 <= down < 1 and 0 <= across < 1:
                return matrix, int(down * len(self.names)), int(across * len(self.names))
        return None

    def tip_at(self, point: QPointF) -> str:
        if not (found := self.cell_at(point)):
            return ""
        matrix, down, across = found
        queries = (
            f"{matrix.counts[down, across]:,} of {counted(int(matrix.totals[down]), 'query', 'queries')}"
        )
        return tip(f"True: {self.names[down]}", f"Predicted: {self.names[across]}", queries)

    # Layout

    def _side(self, box: QRectF, across: int) -> tuple[float, float]:
        """The side of a matrix that the width allows, and that the height allows."""
        down = math.ceil(len(self.matrices) / across)
        wide = (box.width() - 2 * _MARGIN - self._label_width - _GAP * (across - 1)) / across
        return wide, (box.height() - _FOOT) / down - _TITLE - self._label_height(wide)

    def _label_height(self, side: float) -> float:
        return 18 if self._widest <= side / len(self.names) + 3 else min(self._label_width, 76)

    def _grid(self, box: QRectF) -> tuple[int, float]:
        """How many matrices stand in a row, and their side."""
        least = max(_SMALLEST_SIDE, _SMALLEST_CELL * len(self.names))
        fitting = [n for n in range(1, len(self.matrices) + 1) if n == 1 or self._side(box, n)[0] >= least]
        across = max(fitting, key=lambda n: (max(least, min(self._side(box, n))), n))
        return across, max(least, min(*self._side(box, across), 90 * len(self.names) + 120))

    def squares(self, box: QRectF) -> list[QRectF]:
        if not self.matrices:
            return []
        across, side = self._grid(box)
        height = _TITLE + side + self._label_height(side)
        left = box.left() + (box.width() + self._label_width - across * (side + _GAP) + _GAP) / 2
        spare = max(0.0, box.height() - _FOOT - height * math.ceil(len(self.matrices) / across))
        top = box.top() + _TITLE + spare / 2
        return [
            QRectF(left + place % across * (side + _GAP), top + place // across * height, side, side)
            for place in range(len(self.matrices))
        ]

    def _ask_for_room(self) -> None:
        if squares := self.squares(QRectF(0, 0, self.width(), 0)):
            self.setMinimumHeight(int(squares[-1].bottom() + self._label_height(squares[-1].width()) + _FOOT))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._ask_for_room()

    # Painting

    def paint(self, painter: QPainter, box: QRectF) -> None:
        squares = self.squares(box)
        for matrix, square in zip(self.matrices, squares, strict=True):
            title = QRectF(square.left(), square.top() - 24, square.width() + _GAP - 6, 24)
            draw_dot(painter, QPointF(title.left() + 5, title.center().y()), matrix.key.colour)
            draw_text(painter, title.adjusted(16, 0, 0, 0), matrix.key.name, self.theme.text, 12, bold=True)
            self._paint_cells(painter, matrix, square)
            self._paint_names(painter, square, square.left() == squares[0].left())
        if squares:
            self._paint_scale(
                painter, QRectF(_MARGIN, box.bottom() - _FOOT, box.width() - 2 * _MARGIN, _FOOT)
            )

    def _text(self, value: float) -> str:
        return f"{100 * value:.{0 if value >= 0.095 else 1}f}%" if self.shares else f"{value:,.0f}"

    def _paint_cells(self, painter: QPainter, matrix: Matrix, square: QRectF) -> None:
        theme, values, count = self.theme, self.values(matrix), len(self.names)
        depth = np.where(values > 0, 0.12 + 0.88 * values / self.top, 0.0)
        np.fill_diagonal(depth, 0)
        blank, deep, right = (
            np.array(QColor(name).getRgb()) for name in (theme.raised, theme.bad, theme.outline)
        )
        colours = blank + depth[..., None] * (deep - blank)
        diagonal = np.flatnonzero(values.diagonal())
        colours[diagonal, diagonal] = (blank + 2 * right) / 3
        pixels = np.ascontiguousarray(colours, np.uint8)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        painter.drawImage(square, QImage(pixels.data, count, count, 4 * count, QImage.Format.Format_RGBA8888))
        step = square.width() / count
        size = 13 if step > 44 else 10 if step > 24 else 9
        if step >= 14:
            for down, across in np.argwhere(values):
                text = self._text(values[down, across])
                if text_width(text, size) <= step + 1:
                    cell = QRectF(
                        square.left() + across * step - 1, square.top() + down * step, step + 2, step
                    )
                    draw_text(
                        painter,
                        cell,
                        text,
                        theme.surface if depth[down, across] > 0.6 else theme.text,
                        size,
                        CENTRE,
                    )

    def _paint_names(self, painter: QPainter, square: QRectF, with_rows: bool) -> None:
        step, muted = square.width() / len(self.names), self.theme.muted
        size, height = int(min(10, step + 0.5)), self._label_height(square.width())
        for place, name in enumerate(self.names):
            if with_rows:
                box = QRectF(
                    square.left() - self._label_width,
                    square.top() + place * step,
                    self._label_width - 5,
                    step,
                )
                draw_text(painter, box, name, muted, size, RIGHT)
            painter.save()
            painter.translate(square.left() + (place + 0.5) * step, square.bottom() + 4)
            if height == 18:
                draw_text(painter, QRectF(-step, 0, 2 * step, 12), name, muted, size, CENTRE)
            else:
                painter.rotate(-90)
                draw_text(painter, QRectF(5 - height, -step / 2, height - 5, step), name, muted, size, RIGHT)
            painter.restore()

    def _paint_scale(self, painter: QPainter, box: QRectF) -> None:
        theme = self.theme
        draw_text(
            painter,
            box,
            "Rows: true class. Columns: predicted class. Grey: right answers.",
            theme.muted,
            11,
            LEFT,
        )
        end = self._text(self.top)
        bar = QRectF(box.right() - text_width(end, 11) - 116, box.center().y() - 4, 110, 8)
        ramp = QLinearGradient(bar.topLeft(), bar.topRight())
        ramp.setColorAt(0, QColor(theme.raised))
        ramp.setColorAt(1, QColor(theme.bad))
        painter.fillRect(bar, ramp)
        draw_text(painter, box, end, theme.muted, 11, RIGHT)
        draw_text(
            painter,
            box.adjusted(0, 0, bar.left() - box.right() - 6, 0),
            "Mistakes   0",
            theme.muted,
            11,
            RIGHT,
        )
