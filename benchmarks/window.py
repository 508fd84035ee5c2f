"""The event loop's longest stall while the real window loads, trains and is browsed.

    python -m benchmarks.window [letter] [orl] [mnist] [lfw] [--method SPEC]... [--csv FOLDER] [--pictures FOLDER]

A timer asks to run every 5 ms; a stall is the longest wait between two of its runs.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from benchmarks.common import data_folder, letter, mnist, print_table
from metricstudio.data.source import Source
from metricstudio.experiment.spec import MethodSpec
from metricstudio.gui.window import MainWindow, prepare_process

TABLES = {"letter": letter, "mnist": mnist}
FOLDERS = {"orl": "orl", "lfw": "lfw/faces"}


def source_of(name: str, folder: Path) -> Source:
    """An image folder as it is; a table written out as a training and a test CSV."""
    if name in FOLDERS:
        return Source(data_folder() / FOLDERS[name])
    train, test = folder / f"{name}_train.csv", folder / f"{name}_test.csv"
    if not test.exists():
        split = TABLES[name]()
        header = ",".join([*(f"x{column}" for column in range(split.train.shape[1])), "label"])
        for path, X, y in ((train, split.train, split.train_labels), (test, split.test, split.test_labels)):
            np.savetxt(path, np.column_stack([X, y]), "%d", ",", header=header, comments="")
    return Source(train, test=test)


def watch(window: MainWindow, action: Callable[[], object]) -> tuple[float, float]:
    """Act, and run the event loop until the window is idle: the seconds taken and the longest stall."""
    loop, ticks, settled = QEventLoop(), [time.perf_counter()], []

    def tick() -> None:
        ticks.append(time.perf_counter())
        if not window.workbench.jobs.running():
            settled.append(ticks[-1])
            if len(settled) > 10:  # the repaints that follow count too
                loop.quit()

    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(tick)
    timer.start()
    action()
    loop.exec()
    timer.stop()
    return settled[0] - ticks[0], float(np.diff(ticks).max())


def measure(window: MainWindow, name: str, source: Source, pictures: Path | None) -> list[str]:
    session, workbench = window.session, window.workbench
    loading = watch(window, partial(workbench.load, source))
    window.tabs.setCurrentIndex(0)
    if not session.notice:
        training = watch(window, workbench.train)
    if problem := session.notice or next((entry.run for entry in session.entries if entry.failed), None):
        raise SystemExit(f"{name}: {problem}")
    tabs = []
    for number, title in enumerate(window.views):
        tabs.append(watch(window, partial(window.tabs.setCurrentIndex, number))[1])
        if pictures:
            window.grab().save(str(pictures / f"{name}-{title.lower()}.png"))
    window.tabs.setCurrentWidget(window.views["Neighbours"])
    steps = [watch(window, window.views["Neighbours"].next.click)[1] for _ in range(10)]
    stalls = [f"{1000 * seconds:.0f}" for seconds in (loading[1], training[1], max(tabs), max(steps))]
    row = [name, f"{loading[0]:.1f}", f"{training[0]:.1f}", *stalls]
    print(*row, file=sys.stderr)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["letter", "orl", "mnist"])
    parser.add_argument("--method", action="append", help="in place of the default methods")
    parser.add_argument("--csv", type=Path, help="keep the CSV files here")
    parser.add_argument("--pictures", type=Path, help="save a screenshot of each view here")
    arguments = parser.parse_args()

    QApplication([])
    prepare_process()
    window = MainWindow()
    window.resize(1280, 720)
    watch(window, window.show)
    seconds, stall = watch(window, window.workbench.warm_up)
    print(f"Warm-up behind the window: {seconds:.1f} s, longest stall {1000 * stall:.0f} ms")
    if arguments.method:
        for method in window.session.methods:
            window.session.remove_method(method)
        for text in arguments.method:
            window.session.put_method(MethodSpec.parse(text))
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            measure(window, name, source_of(name, arguments.csv or Path(scratch)), arguments.pictures)
            for name in arguments.names
        ]
    header = ["data", "load s", "train s", "loading", "training", "next tab", "next query"]
    print_table("Seconds taken, then the longest stall in ms", header, rows)


if __name__ == "__main__":
    main()
