"""The main window: it lays out the panels and views around one session."""

import gc
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDragLeaveEvent, QDropEvent
from PySide6.QtWidgets import (
    QApplication,
    QFileDialog,
    QFrame,
    QMainWindow,
    QMenu,
    QSplitter,
    QStackedWidget,
    QTabWidget,
)

from metricstudio.data.questions import Question
from metricstudio.data.samples import SAMPLES
from metricstudio.data.source import Source
from metricstudio.gui import theme
from metricstudio.gui.panels.data import DataPanel
from metricstudio.gui.panels.evaluation import EvaluationPanel, TrainBar
from metricstudio.gui.panels.messages import Banner, StatusBar
from metricstudio.gui.panels.methods import MethodsPanel
from metricstudio.gui.panels.preview import ImportPreview
from metricstudio.gui.panels.results import ResultsPanel
from metricstudio.gui.panels.welcome import Welcome
from metricstudio.gui.session import Notice, Session, Topic
from metricstudio.gui.text import tip
from metricstudio.gui.views.base import View
from metricstudio.gui.views.confusion import ConfusionView
from metricstudio.gui.views.neighbours import NeighboursView
from metricstudio.gui.views.retrieval import RetrievalView
from metricstudio.gui.views.roc import RocView
from metricstudio.gui.views.training import TrainingView
from metricstudio.gui.widgets import STRETCH, TabBar, button, column, frame, on_key, row, scrolled
from metricstudio.gui.workbench import Workbench

VIEWS: tuple[type[View], ...] = (TrainingView, RocView, RetrievalView, ConfusionView, NeighboursView)


def prepare_process() -> None:
    """Set up a process whose main job is the window. The application must exist."""
    QApplication.setApplicationName("metricstudio")
    QApplication.setWindowIcon(theme.icon("app"))
    # A busy worker makes each of a repaint's many calls into Python wait this long for the interpreter.
    sys.setswitchinterval(0.0005)
    # A collection on a worker could destroy a widget there.
    gc.disable()
    gc.freeze()
    timer = QTimer(QApplication.instance(), interval=200)
    timer.timeout.connect(_collect_garbage)
    timer.start()


def _collect_garbage() -> None:
    due = [
        age
        for age, (count, limit) in enumerate(zip(gc.get_count(), gc.get_threshold(), strict=True))
        if count > limit
    ]
    if due:
        gc.collect(max(due))


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        theme.apply_theme(theme.system_theme())
        super().__init__()
        self.session = Session()
        self.workbench = Workbench(self.session)
        self.workbench.ask = self.show_preview
        self._pump = QTimer(self, interval=15)
        self._pump.timeout.connect(self._drain)
        self.workbench.jobs.on_start = self._pump.start

        self.welcome = Welcome(self.choose_file, self.choose_folder, self.workbench.open)
        self.banner = Banner(self.session)
        self.status = StatusBar(self.workbench)
        self.top_bar = self._top_bar()
        self.pages = QStackedWidget()
        self.pages.addWidget(self.welcome)
        self.pages.addWidget(self._workspace())
        self.setCentralWidget(frame(column(self.top_bar, self.banner, self.pages, self.status, spacing=0)))
        self._add_shortcuts()

        self.setWindowTitle("metricstudio")
        self.setAcceptDrops(True)
        self.setMinimumSize(1000, 600)
        self.resize((self.screen().availableSize() * 0.92).boundedTo(QSize(1480, 940)))
        self.pages.setFocus()
        self.session.watch(Topic.DATA, self._show_data)
        QApplication.styleHints().colorSchemeChanged.connect(self._follow_system)

    def _top_bar(self) -> QFrame:
        self.samples_menu = QMenu(self)
        self.samples_menu.setToolTipsVisible(True)
        for sample in SAMPLES.values():
            action = self.samples_menu.addAction(sample.title, partial(self.workbench.open, sample.path))
            action.setToolTip(tip(sample.description))
        samples = button(
            "Samples", role="menu", icon="samples", help="Open a data set that comes with the app."
        )
        samples.setMenu(self.samples_menu)
        self.actions_row = row(
            button("Open file", self.choose_file, role="flat", icon="file", help="Open a table (Ctrl+O)."),
            button(
                "Open folder",
                self.choose_folder,
                role="flat",
                icon="folder",
                help="Open a folder of images (Ctrl+Shift+O).",
            ),
            samples,
            spacing=2,
        )
        self.tools_menu = QMenu(self)
        self.tools_menu.addAction("Clear the cache of image features", self.workbench.clear_feature_cache)
        tools = button("Tools", role="menu")
        tools.setMenu(self.tools_menu)
        return frame(row(self.actions_row, STRETCH, tools, margins=(6, 4, 6, 4)), "topbar")

    def _workspace(self) -> QFrame:
        self.data = DataPanel(self.workbench, self.show_preview, self.choose_companion)
        self.methods = MethodsPanel(self.workbench)
        self.evaluation = EvaluationPanel(self.session)
        self.train_bar = TrainBar(self.workbench)
        sections = frame(column(self.data, self.methods, self.evaluation, STRETCH, spacing=0))
        sidebar = frame(column(scrolled(sections), self.train_bar, spacing=0), "sidebar")
        sidebar.setFixedWidth(296)

        self.results = ResultsPanel(self.workbench)
        self.tabs = QTabWidget()
        self.tabs.setTabBar(TabBar(expanding=False))
        self.views = {view.title: view(self.workbench) for view in VIEWS}
        for number, view in enumerate(self.views.values()):
            self.tabs.addTab(view, view.title)
            self.tabs.setTabToolTip(number, tip(f"{view.help} (Ctrl+{number + 1})"))
        self.splitter = QSplitter(Qt.Orientation.Vertical, handleWidth=8, childrenCollapsible=False)
        self.splitter.addWidget(self.results)
        self.splitter.addWidget(frame(column(self.tabs, margins=(0, 0, 0, 4)), "card"))
        self.splitter.setStretchFactor(1, 1)
        self.results.resized.connect(self._fit_results)
        return frame(row(sidebar, column(self.splitter, margins=(8, 8, 8, 8)), spacing=0))

    def _fit_results(self) -> None:
        height = min(self.results.sizeHint().height(), self.splitter.height() * 2 // 5)
        self.splitter.setSizes([height, self.splitter.height() - height])

    def _add_shortcuts(self) -> None:
        shortcuts: dict[str, Callable[[], object]] = {
            "Ctrl+O": self.choose_file,
            "Ctrl+Shift+O": self.choose_folder,
            "Ctrl+I": self.data.options_button.click,
            "Ctrl+Return": self.workbench.train,
            "Ctrl+.": self.workbench.stop,
            "Ctrl+Q": self.close,
        }
        shortcuts |= {f"Ctrl+{tab + 1}": partial(self.tabs.setCurrentIndex, tab) for tab in range(len(VIEWS))}
        for keys, action in shortcuts.items():
            on_key(keys, self, action, anywhere=True)

    def _drain(self) -> None:
        self.workbench.jobs.drain()
        if not self.workbench.jobs.running():
            self._pump.stop()

    def _show_data(self) -> None:
        assert self.session.dataset is not None
        self.setWindowTitle(f"{self.session.dataset.name} – metricstudio")
        self.pages.setCurrentIndex(1)
        self.pages.setFocus()
        self._fit_results()

    def set_theme(self, chosen: theme.Theme) -> None:
        theme.apply_theme(chosen)
        self.session.announce(Topic.THEME)

    def _follow_system(self) -> None:
        self.set_theme(theme.system_theme())

    # Opening

    def choose_file(self) -> None:
        self._choose("Open a table", self.workbench.open)

    def choose_folder(self) -> None:
        self._choose("Open a folder of images", self.workbench.open, folder=True)

    def choose_companion(self, kind: str) -> None:
        """Ask for the "test" data or the "pairs" that go with the open data."""
        source = self.session.source
        if source:
            self._choose(
                "Choose the test data" if kind == "test" else "Choose a pair list",
                partial(self.workbench.use_companion, kind),
                folder=kind == "test" and source.path.is_dir(),
            )

    def _choose(self, title: str, then: Callable[[Path], None], *, folder: bool = False) -> None:
        source = self.session.source
        own = source and all(source.path != sample.path for sample in SAMPLES.values())
        dialog = QFileDialog(self, title, str(source.path.parent) if source and own else "")
        dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFile)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.fileSelected.connect(lambda name: then(Path(name)))
        dialog.open()

    def show_preview(self, source: Source, question: Question | None = None) -> None:
        ImportPreview(self.workbench, source, question, self).open()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _local_paths(event.mimeData()):
            event.acceptProposedAction()
            self.welcome.set_ready(True)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self.welcome.set_ready(False)

    def dropEvent(self, event: QDropEvent) -> None:
        self.welcome.set_ready(False)
        paths = _local_paths(event.mimeData())
        if len(paths) == 1:
            self.workbench.open(paths[0])
        else:
            self.session.notify(
                Notice("Drop one file or folder. Test data and pair lists are added afterwards.")
            )

    def closeEvent(self, event: QCloseEvent) -> None:
        self.workbench.jobs.close()
        super().closeEvent(event)


def _local_paths(dropped: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in dropped.urls() if url.isLocalFile()]
