"""What metrics pay attention to: weights as bars or as pictures, and spectra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from metricstudio.experiment.anatomy import Anatomy
from metricstudio.gui.gallery.pictures import as_image, draw_image
from metricstudio.gui.painting import RIGHT, draw_box, draw_text, text_width
from metricstudio.gui.plots.axes import TITLE
from metricstudio.gui.plots.legend import draw_heading
from metricstudio.gui.plots.panel import Axis, Key, Panel, Series
from metricstudio.gui.plots.plot import Plot, Rows, in_sight
from metricstudio.gui.text import tip
from metricstudio.gui.theme import Theme, faded

Anatomies = Sequence[tuple[Key, Anatomy]]

_MARGIN, _LINE = 14, 21
_MOST_FEATURES, _MOST_IN_FILES = 200, 30
_NAME, _LOWEST_PICTURE = 20, 52


def spectrum_panel(anatomies: Anatomies) -> Panel:
    series = tuple(
        Series(key, np.arange(1, len(each.spectrum) + 1), each.spectrum, marked=len(each.spectrum) <= 20)
        for key, each in anatomies
        if len(each.spectrum)
    )
    x = Axis("Direction", whole=True, log=any(len(each.x) > 60 for each in series))
    return Panel("Spectrum", x, Axis("Share of the eigenvalues", percent=True), series)


@dataclass(eq=False)
class WeightBars(Plot):
    """A row for each feature and a column for each metric, on one scale."""

    anatomies: Anatomies
    names: Sequence[str]
    leading: int  # the metric whose weights set the order
    most: int = _MOST_FEATURES
    name = "Feature weights"

    def __post_init__(self) -> None:
        self.weights = np.array([each.weights for _, each in self.anatomies])
        self.order = np.argsort(-self.weights[self.leading], kind="stable")[: self.most]

    def parts(self) -> list[Plot]:
        return [replace(self, most=_MOST_IN_FILES)]

    def least_height(self, width: float) -> float:
        return TITLE + _LINE * (len(self.order) + 1) + 4

    def page(self) -> tuple[float, float]:
        return max(480, 190 + 150 * len(self.anatomies)), self.least_height(0)

    def rows(self) -> Rows:
        rows: Rows = [["feature", *(key.name for key, _ in self.anatomies)]]
        return rows + [
            [name, *shares] for name, shares in zip(self.names, self.weights.T.tolist(), strict=True)
        ]

    def paint(self, painter: QPainter, box: QRectF, theme: Theme) -> None:
        inner = box.adjusted(_MARGIN, 0, -6, 0)
        some = (
            f": the first {len(self.order)} of {len(self.names):,}"
            if len(self.order) < len(self.names)
            else ""
        )
        draw_text(
            painter,
            QRectF(inner.left(), inner.top(), inner.width(), TITLE - 4),
            f"Share of the weight by feature{some}",
            theme.text,
            12,
            bold=True,
        )
        names = min(
            0.28 * inner.width(), 14 + max(text_width(self.names[each], 12) for each in self.order[:40])
        )
        step, top = (inner.width() - names) / len(self.anatomies), self.weights[:, self.order].max() or 1
        for across, (key, _) in enumerate(self.anatomies):
            draw_heading(
                painter,
                QRectF(inner.left() + names + across * step, inner.top() + TITLE - 2, step - 2, _LINE),
                key,
                theme,
            )
        for down, feature in enumerate(self.order):
            line = QRectF(inner.left(), inner.top() + TITLE + (down + 1) * _LINE, names - 10, _LINE)
            if not in_sight(painter, line):
                continue
            draw_text(painter, line, self.names[feature], theme.text, 12, RIGHT)
            for across, (key, _) in enumerate(self.anatomies):
                share, cell = (
                    self.weights[across, feature],
                    QRectF(inner.left() + names + across * step, line.top() + 2, step - 6, _LINE - 4),
                )
                draw_box(painter, cell, theme.raised, radius=3)
                bar = QRectF(cell.left(), cell.top(), share / top * max(8, cell.width() - 38), cell.height())
                draw_box(painter, bar, faded(key.colour(theme), 0.75), radius=3)
                draw_text(painter, cell.adjusted(0, 0, -4, 0), f"{share:.1%}", theme.text, 10, RIGHT)

    def tip_at(self, point: QPointF, box: QRectF) -> str:
        down = int((point.y() - box.top() - TITLE) // _LINE) - 1
        if not 0 <= down < len(self.order):
            return tip(*(key.name for key, _ in self.anatomies))
        shares = zip(self.anatomies, self.weights[:, self.order[down]], strict=True)
        return tip(self.names[self.order[down]], *(f"{key.name}: {share:.2%}" for (key, _), share in shares))


@dataclass(eq=False)
class WeightPictures(Plot):
    """A row for each metric: its pixels' weights, then its leading directions."""

    anatomies: Anatomies
    shape: tuple[int, ...]
    name = "Pixel weights and leading directions"

    def least_height(self, width: float) -> float:
        return TITLE + len(self.anatomies) * (_NAME + _LOWEST_PICTURE)

    def page(self) -> tuple[float, float]:
        return 760, TITLE + len(self.anatomies) * (_NAME + 100)

    def rows(self) -> Rows:
        rows: Rows = [
            ["run", "picture", *(f"value {number + 1}" for number in range(int(np.prod(self.shape))))]
        ]
        for key, each in self.anatomies:
            for number, values in enumerate(self._pictures(each)):
                rows.append([key.name, f"direction {number}" if number else "weights", *values.tolist()])
        return rows

    def _pictures(self, anatomy: Anatomy) -> list[np.ndarray]:
        assert anatomy.weights is not None
        return [anatomy.weights, *(() if anatomy.directions is None else anatomy.directions)]

    def _levels(self, values: np.ndarray, theme: Theme) -> np.ndarray:
        """Blue for positive values and orange for negative ones. Colour channels are averaged."""
        plane = values.reshape(*self.shape[:2], -1).mean(axis=2, keepdims=True)
        plane = np.clip(plane / (np.quantile(np.abs(plane), 0.99) or 1), -1, 1)
        blank, up, down = (
            np.array(QColor(name).getRgb())[:3] for name in (theme.raised, theme.runs[1], theme.runs[6])
        )
        return blank + np.abs(plane) * (np.where(plane > 0, up, down) - blank)

    def paint(self, painter: QPainter, box: QRectF, theme: Theme) -> None:
        inner, aspect = box.adjusted(_MARGIN, 0, -6, 0), np.clip(self.shape[1] / self.shape[0], 0.5, 2)
        high = min(
            (inner.height() - TITLE) / len(self.anatomies) - _NAME - 4, 110, inner.width() / 4 / aspect
        )
        step = high * aspect + 6
        draw_text(
            painter,
            QRectF(inner.left(), inner.top(), step + 14, TITLE - 4),
            "Weights",
            theme.text,
            12,
            bold=True,
        )
        heading = QRectF(inner.left() + step + 14, inner.top(), inner.width() - step - 14, TITLE - 4)
        draw_text(
            painter,
            heading,
            "Leading directions (blue and orange: opposite signs)",
            theme.text,
            12,
            bold=True,
        )
        for down, (key, each) in enumerate(self.anatomies):
            top = inner.top() + TITLE + down * (high + _NAME + 4)
            draw_heading(painter, QRectF(inner.left(), top - 2, inner.width(), _NAME), key, theme)
            for across, values in enumerate(self._pictures(each)[: int((inner.width() - 8) // step)]):
                place = QRectF(
                    inner.left() + across * step + (14 if across else 0), top + _NAME, step - 6, high
                )
                if in_sight(painter, place):
                    draw_image(painter, place, as_image(self._levels(values, theme)))
            if each.directions is None:
                words = QRectF(heading.left(), top + _NAME, heading.width(), high)
                draw_text(painter, words, "None: it weighs each pixel on its own.", theme.muted, 12)
