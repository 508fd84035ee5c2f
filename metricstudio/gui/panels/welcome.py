"""The empty window: a drop target and the samples."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from metricstudio.data.samples import SAMPLES, Sample
from metricstudio.gui import theme
from metricstudio.gui.menus import literal
from metricstudio.gui.widgets import STRETCH, button, clear, column, frame, label, row, styled

_MOST_RECENT = 4


class Welcome(QWidget):
    def __init__(
        self, choose_file: Callable[[], None], choose_folder: Callable[[], None], open_path: Callable[[Path], None]
    ) -> None:
        super().__init__()
        self.open_path = open_path
        self._shown: list[Path] = []
        self.recent = row(spacing=10)
        self._recent = frame(
            column(label("RECENT", "heading"), row(self.recent, STRETCH), spacing=8, margins=(0, 10, 0, 0))
        )
        self._recent.hide()
        self.samples = {key: _card(sample, partial(open_path, sample.path)) for key, sample in SAMPLES.items()}
        opening = row(
            STRETCH,
            button("Open file…", choose_file, role="primary"),
            button("Open folder…", choose_folder),
            STRETCH,
            spacing=8,
            margins=(0, 10, 0, 0),
        )
        self.target = frame(
            column(
                _centred(self._picture("drop", 36)),
                _centred(label("Drop a table, a folder of images or a project here", "title")),
                _centred(label("CSV, Excel, Parquet, ARFF, NumPy, MATLAB, or a subfolder for each class", "muted")),
                opening,
                margins=(24, 26, 24, 28),
            ),
            "drop",
        )
        heading = row(STRETCH, self._picture("app", 40), label("metricstudio", "hero"), STRETCH, spacing=12)
        page = frame(
            column(
                heading,
                _centred(label("Learn a distance from your data, and see whether it beats Euclidean.", "muted")),
                column(self.target, margins=(0, 14, 0, 14)),
                label("OR TRY A SAMPLE", "heading"),
                row(*self.samples.values(), spacing=10),
                self._recent,
                spacing=8,
            )
        )
        page.setFixedWidth(760)
        self.setLayout(column(STRETCH, row(STRETCH, page, STRETCH), STRETCH))

    def show_recent(self, paths: list[Path]) -> None:
        if paths != self._shown:
            self._shown = paths
            clear(self.recent)
            for path in paths[:_MOST_RECENT]:
                link = button(
                    "", partial(self.open_path, path), icon="file" if path.suffix else "folder", help=str(path)
                )
                link.setText(f" {literal(path.name, 20)}")
                self.recent.addWidget(link)
            self._recent.setVisible(bool(paths))

    def set_ready(self, ready: bool) -> None:
        """Light up while a file is held over the window."""
        styled(self.target, "drop-ready" if ready else "drop")

    def _picture(self, name: str, side: int) -> QLabel:
        picture = label()
        picture.setPixmap(theme.icon(name).pixmap(QSize(side, side), self.devicePixelRatio()))
        return picture


def _centred(text: QLabel) -> QLabel:
    text.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return text


def _card(sample: Sample, action: Callable[[], None]) -> QPushButton:
    card = button("", action, role="sample", help=f"Open the {sample.title} sample.")
    lines = label(sample.title, "strong"), label(sample.description, "small", wrap=True)
    card.setLayout(column(*lines, STRETCH, spacing=3, margins=(14, 12, 12, 6)))
    card.setFixedHeight(92)
    card.setCursor(Qt.CursorShape.PointingHandCursor)
    return card
