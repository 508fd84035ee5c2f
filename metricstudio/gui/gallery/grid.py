"""One query at the left and, for each run, an aligned row of its nearest neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from metricstudio.gui.gallery.pictures import Pictures
from metricstudio.gui.painting import CENTRE, draw_box, draw_dot, draw_mark, draw_text, text_width
from metricstudio.gui.plots.panel import Key
from metricstudio.gui.text import counted, tip
from metricstudio.gui.theme import LIGHT, Theme
from metricstudio.gui.widgets import Painted

_MARGIN, _GAP = 12, 5
_QUERY_WIDTH, _TITLE_WIDTH = 128, 170
_LOWEST_ROW, _HIGHEST_ROW = 80, 150
_LINE = 14


@dataclass(frozen=True, eq=False)
class Strip:
    """What one run answered."""

    key: Key
    rows: np.ndarray  # of the data set, nearest first
    distances: np.ndarray
    predicted: int
    in_bits: bool = False

    def distance(self, rank: int) -> str:
        value = self.distances[rank]
        if self.in_bits:
            return counted(round(value), "bit")
        return f"{value:,.0f}" if 1e3 <= value < 1e6 else f"{value:#.3g}".rstrip(".")


class NeighbourGrid(Painted):
    def __init__(self) -> None:
        super().__init__()
        self.pictures: Pictures | None = None
        self.query = 0
        self.strips: Sequence[Strip] = ()
        self.theme = LIGHT
        self.setAccessibleName("Nearest neighbours")

    def draw(self, pictures: Pictures, query: int, strips: Sequence[Strip], theme: Theme) -> None:
        self.pictures, self.query, self.strips, self.theme = pictures, query, strips, theme
        ranked = sorted((rank, int(row)) for strip in strips for rank, row in enumerate(strip.rows[:20]))
        pictures.fetch([query, *(row for _, row in ranked)])
        self.setMinimumHeight(_LOWEST_ROW * len(strips))
        self.update()

    def _band(self, box: QRectF, place: int) -> QRectF:
        height = min(box.height() / len(self.strips), _HIGHEST_ROW)
        left = box.left() + _QUERY_WIDTH + 2 * _MARGIN
        return QRectF(left, box.top() + place * height, box.right() - left - _MARGIN, height - _GAP)

    def _query_box(self, box: QRectF) -> QRectF:
        """Keeps to the part that is in sight, so the query stays while the runs scroll."""
        scrolled = max(0, -self.y()) if self.parentWidget() else 0
        return QRectF(box.left() + _MARGIN, box.top() + scrolled, _QUERY_WIDTH, _QUERY_WIDTH + 58)

    def cards(self, box: QRectF) -> Iterator[tuple[Strip, int, QRectF]]:
        """Each neighbour that there is room for, with its rank."""
        for place, strip in enumerate(self.strips):
            band = self._band(box, place).adjusted(_TITLE_WIDTH, 0, _GAP, 0)
            count = max(1, min(10, int(band.width() // max(88, band.height() * 0.8))))
            step = band.width() / count
            for rank in range(min(count, len(strip.rows))):
                yield strip, rank, QRectF(band.left() + rank * step, band.top(), step - _GAP, band.height())

    def moveEvent(self, event: object) -> None:
        self.update()

    def tip_at(self, point: QPointF) -> str:
        if self.pictures is None:
            return ""
        box = QRectF(self.rect())
        if self._query_box(box).contains(point):
            return tip(*self.pictures.describe(self.query))
        for strip, rank, card in self.cards(box):
            if card.contains(point):
                return tip(
                    f"Neighbour {rank + 1}, at {strip.distance(rank)}",
                    *self.pictures.describe(strip.rows[rank]),
                )
        return tip(
            *(strip.key.name for at, strip in enumerate(self.strips) if self._band(box, at).contains(point))
        )

    def paint(self, painter: QPainter, box: QRectF) -> None:
        if self.pictures is None:
            return
        self._paint_query(painter, self._query_box(box), self.pictures)
        for place, strip in enumerate(self.strips):
            self._paint_title(painter, self._band(box, place), strip, self.pictures)
        for strip, rank, card in self.cards(box):
            self._paint_card(painter, card, strip, rank, self.pictures)

    def _paint_query(self, painter: QPainter, box: QRectF, pictures: Pictures) -> None:
        theme, inner = self.theme, box.adjusted(8, 6, -8, -6)
        draw_box(painter, box, theme.accent_soft)
        draw_text(
            painter,
            QRectF(inner.left(), inner.top(), inner.width(), 18),
            "QUERY",
            theme.accent_text,
            10,
            CENTRE,
            bold=True,
        )
        picture = QRectF(inner.left(), inner.top() + 22, inner.width(), inner.width())
        pictures.paint(painter, picture, self.query, theme, theme.accent_text)
        line = QRectF(inner.left(), picture.bottom() + 5, inner.width(), 18)
        draw_text(
            painter, line, pictures.dataset.label_of(self.query) or "", theme.text, 13, CENTRE, bold=True
        )
        name = pictures.name(self.query)
        draw_text(
            painter, line.translated(0, 17), name, theme.muted, 11, CENTRE, elide=Qt.TextElideMode.ElideLeft
        )

    def _paint_title(self, painter: QPainter, band: QRectF, strip: Strip, pictures: Pictures) -> None:
        dataset = pictures.dataset
        line = QRectF(band.left() + 18, band.center().y() - 19, _TITLE_WIDTH - 22, 18)
        draw_dot(painter, QPointF(band.left() + 6, line.center().y()), strip.key.colour)
        draw_text(painter, line, strip.key.name, self.theme.text, 12, bold=True)
        line.translate(0, 20)
        right = strip.predicted == dataset.labels[self.query]
        draw_mark(painter, QPointF(band.left() + 6, line.center().y()), right, self.theme)
        answer = f"predicts {dataset.classes[strip.predicted]}" if strip.predicted >= 0 else "has no answer"
        draw_text(painter, line, answer, self.theme.good if right else self.theme.bad, 12)

    def _paint_card(
        self, painter: QPainter, card: QRectF, strip: Strip, rank: int, pictures: Pictures
    ) -> None:
        theme, dataset, row = self.theme, pictures.dataset, int(strip.rows[rank])
        right = dataset.labels[row] == dataset.labels[self.query]
        draw_box(painter, card, theme.raised if right else theme.bad_soft)
        inner = card.adjusted(5, 4, -5, -3)
        name, distance = dataset.label_of(row) or "", strip.distance(rank)
        pictures.paint(
            painter, inner.adjusted(0, 0, 0, -2 * _LINE + 1), row, theme, strip.key.colour, self.query
        )
        line = QRectF(inner.left(), inner.bottom() - 2 * _LINE + 2, inner.width(), _LINE)
        width = min(line.width(), 15 + text_width(name, 11))
        named = QRectF(line.center().x() - width / 2, line.top(), width, _LINE)
        draw_mark(painter, QPointF(named.left() + 6, named.center().y()), right, theme)
        draw_text(painter, named.adjusted(15, 0, 0, 0), name, theme.text, 11)
        draw_text(painter, line.translated(0, _LINE - 1), distance, theme.muted, 10, CENTRE)
