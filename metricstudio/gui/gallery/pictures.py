"""What a row of the data set looks like: a thumbnail, its own pixels, or a profile of its features."""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QLineF, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPainter, QPen

from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.data.dataset import Dataset
from metricstudio.gui.jobs import Jobs
from metricstudio.gui.painting import CENTRE, draw_box, draw_text
from metricstudio.gui.theme import Theme, faded

_THUMBNAIL_SIDE = 256
_THUMBNAILS_KEPT = 400
_MOST_BARS = 20
_SCALE_VALUES = 200_000


def thumbnail(path: Path) -> np.ndarray | None:
    """Grey or RGB levels; None if the file can no longer be read."""
    from metricstudio.data.images import open_image

    try:
        return np.asarray(open_image(path, _THUMBNAIL_SIDE))
    except InputError:
        return None


def _load(paths: dict[int, Path]) -> None:
    for row, path in paths.items():
        progress.checkpoint()
        progress.emit((row, thumbnail(path)))


def _as_image(levels: np.ndarray) -> QImage:
    levels = np.ascontiguousarray(levels, np.uint8)
    kind = QImage.Format.Format_Grayscale8 if levels.ndim == 2 else QImage.Format.Format_RGB888
    return QImage(levels.data, levels.shape[1], levels.shape[0], levels.strides[0], kind).copy()


class Pictures:
    """Paints rows. With `jobs`, image files load behind the window and `loaded` is called; without, on the spot."""

    def __init__(
        self, dataset: Dataset, jobs: Jobs | None = None, loaded: Callable[[], None] = lambda: None
    ) -> None:
        self.dataset, self.jobs, self.loaded = dataset, jobs, loaded
        self.thumbnails: OrderedDict[int, QImage | None] = OrderedDict()

    @property
    def are_images(self) -> bool:
        return self.dataset.images is not None or self.shape is not None

    def fetch(self, rows: Iterable[int]) -> None:
        """Get these rows' thumbnails ready, in place of any that were asked for before."""
        if self.dataset.images is None:
            return
        missing = {}
        for row in rows:
            if row in self.thumbnails:
                self.thumbnails.move_to_end(row)
            else:
                missing[row] = self.dataset.images[row]
        if self.jobs is None:
            for row, path in missing.items():
                self._keep((row, thumbnail(path)))
        elif missing:
            self.jobs.start(f"thumbnails-{id(self)}", partial(_load, missing), event=self._keep)

    def _keep(self, news: tuple[int, np.ndarray | None]) -> None:
        row, levels = news
        self.thumbnails[row] = None if levels is None else _as_image(levels)
        if len(self.thumbnails) > _THUMBNAILS_KEPT:
            self.thumbnails.popitem(last=False)
        self.loaded()

    def paint(
        self, painter: QPainter, box: QRectF, row: int, theme: Theme, colour: str, beside: int | None = None
    ) -> None:
        """A profile is drawn in `colour`, with ticks at the values of the row `beside`."""
        dataset = self.dataset
        if dataset.images is not None:
            image = self.thumbnails.get(row)
        elif self.shape is not None and dataset.values is not None:
            low, high = np.min(self._range[0]), np.max(self._range[1])
            levels = np.nan_to_num((dataset.values[row] - low) / (high - low or 1)).clip(0, 1)
            image = _as_image(255 * levels.reshape(self.shape))
        else:
            self._paint_profile(painter, box, row, theme, colour, beside)
            return
        if image is None:
            draw_box(painter, box, theme.border, radius=4)
            draw_text(painter, box, "no file" if row in self.thumbnails else "", theme.muted, 10, CENTRE)
        else:
            fitted = QRectF(
                box.topLeft(), QSizeF(image.size()).scaled(box.size(), Qt.AspectRatioMode.KeepAspectRatio)
            )
            fitted.moveCenter(box.center())
            if image.width() > 2 * fitted.width():  # the painter alone would skip pixels
                image = image.scaledToWidth(
                    round(2 * fitted.width()), Qt.TransformationMode.SmoothTransformation
                )
            painter.drawImage(fitted, image)

    @cached_property
    def _sample(self) -> np.ndarray:
        """Evenly spaced rows."""
        values = self.dataset.values
        assert values is not None
        return values[:: max(1, len(values) // max(50, _SCALE_VALUES // values.shape[1]))]

    @cached_property
    def _range(self) -> tuple[np.ndarray, np.ndarray]:
        return np.nan_to_num(np.fmin.reduce(self._sample)), np.nan_to_num(np.fmax.reduce(self._sample))

    @cached_property
    def shape(self) -> tuple[int, ...] | None:
        """The shape of the picture that a table row holds, if it holds one."""
        if self.dataset.image_shape is not None or self.dataset.values is None:
            return self.dataset.image_shape
        side = math.isqrt(self._sample.shape[1])
        if side < 8 or side**2 != self._sample.shape[1]:
            return None
        # Pixels a whole line apart are neighbours, and differ less than those half a line apart.
        levels = np.nan_to_num(self._sample)
        below, aside = (np.abs(levels[:, lag:] - levels[:, :-lag]).mean() for lag in (side, side // 2))
        return (side, side) if below < 0.7 * aside else None

    def profile(self, row: int) -> np.ndarray:
        """Each feature's place in its range, from 0 to 1. Of many features, the means of neighbouring ones."""
        assert self.dataset.values is not None
        low, high = self._range
        places = np.nan_to_num((self.dataset.values[row] - low) / np.where(high > low, high - low, 1)).clip(
            0, 1
        )
        starts = np.linspace(0, len(places), min(len(places), _MOST_BARS) + 1).astype(int)
        return np.add.reduceat(places, starts[:-1]) / np.diff(starts)

    def _paint_profile(
        self, painter: QPainter, box: QRectF, row: int, theme: Theme, colour: str, beside: int | None
    ) -> None:
        heights = 1.5 + (box.height() - 3) * self.profile(row)
        step = min(box.width() / len(heights), 18)
        lefts = box.center().x() + step * (np.arange(len(heights)) - len(heights) / 2 + 0.1)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(faded(colour, 0.65))
        painter.drawRects(
            [QRectF(x, box.bottom() - h, 0.8 * step, h) for x, h in zip(lefts, heights, strict=True)]
        )
        if beside is not None:
            levels = box.bottom() - 1.5 - (box.height() - 3) * self.profile(beside)
            painter.setPen(QPen(faded(theme.text, 0.6), 1, c=Qt.PenCapStyle.FlatCap))
            painter.drawLines([QLineF(x, y, x + 0.8 * step, y) for x, y in zip(lefts, levels, strict=True)])

    def describe(self, row: int) -> list[str]:
        """Lines for a tooltip: the row's name, class and first features."""
        dataset = self.dataset
        lines = [self.name(row), f"Class: {dataset.label_of(row) or 'none'}"]
        if dataset.values is not None and not self.are_images:
            for about, value in zip(dataset.columns[:12], dataset.values[row], strict=False):
                shown = (
                    "missing"
                    if np.isnan(value)
                    else about.categories[int(value)]
                    if about.categories
                    else f"{value:g}"
                )
                lines.append(f"{about.name}: {shown}")
        return lines

    def name(self, row: int) -> str:
        name = self.dataset.id_of(row)
        return f"Row {name}" if self.dataset.ids is None else name
