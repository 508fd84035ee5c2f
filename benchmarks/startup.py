"""How long the window and the commands take to appear, beside a bare pyqtgraph window and a bare Python.

python -m benchmarks.startup
"""

import subprocess
import sys
from functools import partial

from benchmarks.common import print_table, timed
from metricstudio.data.samples import SAMPLES

# Ends the process as soon as a window has been painted.
WATCH = """
import os
from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QApplication
class Watcher(QObject):
    def eventFilter(self, target, event):
        if event.type() == QEvent.Type.Paint:
            QTimer.singleShot(0, lambda: os._exit(0))
            app.removeEventFilter(self)
        return False
app, watcher = QApplication([]), Watcher()
app.installEventFilter(watcher)
"""
BARE = WATCH + "import pyqtgraph; plot = pyqtgraph.plot([1, 3, 2]); app.exec()"
OURS = WATCH + "from metricstudio.cli.main import run; run([])"


def seconds(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return timed(partial(subprocess.run, command, check=True, capture_output=True), repeats=5)[0]


def main() -> None:
    bare, ours, iris = seconds("-c", BARE), seconds("-c", OURS), SAMPLES["iris"].path
    rows = [["Bare pyqtgraph window", f"{bare:.2f}", ""], ["The window", f"{ours:.2f}", f"{ours / bare:.2f}"]]
    for arguments in (["--help"], ["inspect", iris], ["compare", iris, "-m", "kissme"], ["compare", iris]):
        title = " ".join(getattr(word, "name", word) for word in arguments)
        rows.append([f"`metricstudio {title}`", f"{seconds('-m', 'metricstudio', *arguments):.2f}", ""])
    print_table("Start-up", ["", "Seconds", "Times the bare window"], rows)


if __name__ == "__main__":
    main()
