"""Starting and ending the process, and the job runner."""

import os
import subprocess
import sys
import threading

import pytest

from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.gui.display import display_checked
from metricstudio.gui.jobs import Jobs

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")

_CLOSE_WHILE_TRAINING = """
import sys
import psutil
from PySide6.QtCore import QTimer
from metricstudio.data.samples import SAMPLES
from metricstudio.experiment.spec import Execution
from metricstudio.gui.app import launch
from metricstudio.gui.session import Topic
from metricstudio.gui.window import MainWindow

show = MainWindow.show

def show_and_work(window):
    show(window)
    print("heavy:", [name for name in ("sklearn", "numba", "polars", "scipy") if name in sys.modules])
    session = window.session
    session.watch(Topic.PLAN, lambda: session.plan and window.workbench.train())
    session.watch(Topic.TRACE, lambda: QTimer.singleShot(0, window.leave))
    session.execution = Execution(jobs=int(sys.argv[1]))
    timer = QTimer(window, interval=50)  # worker processes send no trace: leave as they start
    timer.timeout.connect(lambda: session.training and len(psutil.Process().children()) > 1 and window.leave())
    timer.start()

MainWindow.show = show_and_work
sys.exit(launch(SAMPLES["ionosphere"].path))
"""


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_the_window_shows_before_the_heavy_imports_and_closes_cleanly_while_training(jobs):
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    command = [sys.executable, "-u", "-c", _CLOSE_WHILE_TRAINING, jobs]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert (done.returncode, done.stdout.strip()) == (0, "heavy: []")
    assert "Traceback" not in done.stderr and "leaked" not in done.stderr


@on_linux
@pytest.mark.parametrize(("platform", "advice"), [("", "no display"), ("absent", "QT_QPA_PLATFORM=absent")])
def test_no_display_is_explained(monkeypatch, platform, advice):
    from metricstudio.gui.app import launch

    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("QT_QPA_PLATFORM", platform)
    with pytest.raises(InputError, match=advice):
        launch()


def test_a_missing_system_library_is_named():
    with pytest.raises(InputError, match=r"libEGL\.so\.1.*apt install"), display_checked():
        raise ImportError("libEGL.so.1: cannot open shared object file: No such file or directory")


def test_an_overtaken_job_is_never_heard_of():
    jobs, heard, release = Jobs(), [], threading.Event()

    def slow():
        progress.emit("old news")
        release.wait()
        return "old"

    jobs.start("work", slow, done=heard.append, event=heard.append)
    jobs.start("work", lambda: "new", done=heard.append, after=["work"])
    release.set()
    while jobs.running():
        jobs.drain()
    assert jobs.close(seconds=30) and heard == ["new"]
