"""Makes the manual's screenshots from the bundled samples: python docs/make_pictures.py"""

import os
import tempfile
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("QT_SCALE_FACTOR", "1.5")

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication, QWidget

from metricstudio.data.samples import SAMPLES
from metricstudio.gui import theme
from metricstudio.gui.window import MainWindow, prepare_process

IMAGES = Path(__file__).parent / "images"


def settle(window: MainWindow) -> None:
    """Run the event loop until the window has been idle for a moment."""
    idle = False
    while not idle or window.workbench.jobs.running():
        idle = not window.workbench.jobs.running()
        loop = QEventLoop()
        QTimer.singleShot(100, loop.quit)
        loop.exec()


def save(window: MainWindow, name: str, part: QWidget | None = None) -> None:
    settle(window)
    (part or window).grab().save(str(IMAGES / f"{name}.png"))


def train(window: MainWindow, sample: str) -> None:
    window.workbench.open(SAMPLES[sample].path)
    settle(window)
    window.workbench.train()
    settle(window)


def show(window: MainWindow, title: str) -> QWidget:
    window.tabs.setCurrentWidget(window.views[title])
    settle(window)
    return window.splitter.widget(1)


def main() -> None:
    app = QApplication([])
    prepare_process()
    window = MainWindow()
    window.set_theme(theme.LIGHT)
    window.resize(1280, 760)
    window.show()

    train(window, "fashion")
    for title in ("Training", "Retrieval", "Confusion"):
        save(window, title.lower(), show(window, title))
    show(window, "Neighbours")
    neighbours = window.views["Neighbours"]
    neighbours.filter.setCurrentIndex(neighbours.filter.findData("disputed"))
    save(window, "window")

    train(window, "wine")
    window.set_theme(theme.DARK)
    show(window, "ROC")
    window.views["ROC"].axis.setCurrentIndex(1)
    save(window, "dark")

    window.set_theme(theme.LIGHT)
    window.show_preview(window.session.source)
    save(window, "import", app.activeModalWidget())
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["METRICSTUDIO_HOME"] = home
        main()
