"""Seeded random use of the window, without waiting for one thing to end before the next begins.

METRICSTUDIO_ACTIONS sets how many actions, and METRICSTUDIO_SEED which.
"""

import gc
import os
import random
import threading
from collections import Counter

import numpy as np
import psutil
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QPushButton

from metricstudio import compare, load_dataset, load_project
from metricstudio.experiment.spec import MethodSpec
from metricstudio.gui.dialogs import UnsavedPrompt
from metricstudio.gui.panels.sweep import SweepDialog
from metricstudio.gui.runs import Entry
from metricstudio.storage import recovery

ACTIONS = int(os.environ.get("METRICSTUDIO_ACTIONS", "150"))
SEED = int(os.environ.get("METRICSTUDIO_SEED", "0"))
METHODS = [f"{name}:scaling=none{more}" for name in ("euclidean", "cosine", "invcov") for more in ("", ",bits=8")]
NAMES = ["age<30", "<b>x", "=1+1", "a_b&c", ""]
MOST_RUNS = 14
MOST_WIDGETS = 600  # more than the views build when first shown
MOST_GROWTH = 80e6  # bytes, over the second half


def write_table(path, rows, features, rng):
    lines = [",".join([*(f"f{number}" for number in range(features)), "class"])]
    lines += [",".join([*map(str, rng.normal(row % 3, 1, features).round(3)), NAMES[row % 3]]) for row in range(rows)]
    path.write_text("\n".join(lines))
    return path


class Monkey:
    """Each method that is named in WEIGHTS is one action."""

    WEIGHTS = (
        ("train", 14), ("finish", 14), ("tab", 8), ("select", 8), ("load", 6), ("methods", 6), ("stop", 4),
        ("delete", 4), ("undo", 4), ("folds", 4), ("bring_back", 4), ("save", 4), ("open", 3), ("tick", 3),
        ("rename", 2), ("differences", 2), ("sort", 2), ("sweep", 2), ("export", 2), ("move_data", 1), ("new", 1),
        ("close", 1),
    )  # fmt: skip

    def __init__(self, new_user, folder):
        self.new_user, self.folder, self.random = new_user, folder, random.Random(SEED)
        rng = np.random.default_rng(SEED)
        self.tables = [
            write_table(folder / f"{rows}.csv", rows, features, rng) for rows, features in ((30, 3), (42, 5))
        ]
        self.datasets = {path.name: load_dataset(path) for path in self.tables}
        self.expected, self.seen = {}, Counter()
        self.start()

    def start(self):
        self.user = self.new_user()
        self.window, self.session = self.user.window, self.user.session
        self.results = self.window.results
        self.methods()

    def step(self):
        name = self.random.choices(*zip(*self.WEIGHTS, strict=True))[0]
        if dialog := self.user.dialog():
            self.answer(dialog)
        elif self.session.dataset is None and not self.session.activity and name != "open":
            self.methods()
            self.load()
        else:
            getattr(self, name)()
        self.seen[name] += 1
        self.user.qtbot.wait(self.random.choice([1, 1, 1, 20]))
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if not self.window.isVisible():
            assert self.window.workbench.jobs.close(seconds=60)
            self.new_user.dispose(self.window)
            for spare in QApplication.topLevelWidgets():  # of views never shown; the process's end would take them
                if isinstance(spare, QPushButton):
                    spare.deleteLater()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            self.start()
        gc.collect(0)
        self.check()

    def press(self, button):
        if button.isVisible() and button.isEnabled():
            self.user.click(button)

    def pick(self, menu, text):
        menu.popup(self.window.pos())
        action = next(action for action in menu.actions() if action.text().startswith(text))
        self.user.click(menu, menu.actionGeometry(action).center())
        menu.close()

    def answer(self, dialog):
        if isinstance(dialog, QFileDialog):
            dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(self.folder / self.random.choice("ab")))
            dialog.accept()
        elif isinstance(dialog, UnsavedPrompt):
            self.press(self.random.choice([dialog.save, dialog.discard, dialog.cancel]))
        elif isinstance(dialog, SweepDialog):
            dialog.axes[0].editor.setText("2, 3")
            self.press(dialog.run)
        if dialog.isVisible():
            dialog.reject()

    def train(self):
        if len(self.results.model.entries) > MOST_RUNS:
            self.pick(self.results.actions_menu, "Delete the stale")
            self.results.table.selectAll()
            self.pick(self.results.actions_menu, "Delete\t")
        self.press(self.window.train_bar.train)

    def finish(self):
        self.user.wait()
        assert self.session.activity is None and self.session.writing is None
        assert all(entry.run for entry in self.session.entries)

    def tab(self):
        bar = self.window.tabs.tabBar()
        if bar.isVisible():
            self.user.click(bar, bar.tabRect(self.random.randrange(bar.count())).center())

    def select(self):
        if self.results.model.entries:
            modifier = self.random.choice([*[Qt.KeyboardModifier.NoModifier] * 3, Qt.KeyboardModifier.ControlModifier])
            self.user.select(self.random.randrange(len(self.results.model.entries)), modifier)

    def load(self):
        self.window.workbench.open(self.random.choice(self.tables))

    def methods(self):
        self.user.use(*self.random.sample(METHODS, self.random.randint(1, 3)))

    def stop(self):
        self.press(self.window.train_bar.stop)
        self.press(self.window.status.cancel)

    def delete(self):
        self.pick(self.results.actions_menu, "Delete\t")

    def undo(self):
        self.press(self.results.undo)

    def folds(self):
        self.window.evaluation.protocol.fields["folds"].editor.setText(self.random.choice("22233x"))

    def bring_back(self):
        if self.session.ledger.stale:
            self.user.select(len(self.results.model.entries) - 1)
            self.press(self.results.details.bring_back)

    def save(self):
        self.press(self.window.save_button)

    def open(self):
        self.window.workbench.open(self.folder / f"{self.random.choice('ab')}.msproj")

    def tick(self):
        self.pick(self.results.actions_menu, self.random.choice(["Hide", "Show only", "Show all", "Show all"]))

    def rename(self):
        self.pick(self.results.actions_menu, "Rename")
        for editor in self.results.table.findChildren(QLineEdit):
            self.user.qtbot.keyClicks(editor, self.random.choice(NAMES))
            self.user.qtbot.keyClick(editor, Qt.Key.Key_Return)

    def differences(self):
        self.press(self.results.settings)

    def sort(self):
        self.results.table.horizontalHeader().sectionClicked.emit(self.random.randrange(len(self.results.model.keys)))

    def sweep(self):
        self.press(self.window.methods.sweep_button)

    def export(self):
        exports = self.window.exports
        menu, text = self.random.choice(
            [(exports.menu, "Report"), (exports.tables, "Save as M"), (exports.menu, "Copy as P")]
        )
        if self.session.compared:
            self.pick(menu, text)

    def move_data(self):
        """Open something while the first table is away."""
        away = self.tables[0].rename(self.folder / "away.csv")
        self.random.choice([self.open, self.bring_back])()
        self.user.wait()
        away.rename(self.tables[0])

    def new(self):
        self.pick(self.window.files.menu, "New project")

    def close(self):
        self.window.close()

    def check(self):
        session, result = self.session, self.session.result
        assert "unexpected" not in (session.notice.text if session.notice else "")
        assert set(self.results.model.entries) == {*session.entries, *session.ledger.stale}
        assert (
            len({entry.slot for entry in session.entries})
            == len({e.method for e in session.entries})
            == len(session.entries)
        )
        assert session.training or all(entry.run for entry in session.entries)
        for entry in session.ledger.stale:
            assert entry.result.dataset is session.dataset or entry.result.dataset.values is None
        if result:
            assert result.dataset is session.dataset and session.selection.split < len(result.splits)
            assert list(result.runs) == [entry.run for entry in session.entries if entry.run]
            for run in result.runs:
                self.check_run(run, result)
            self.seen["with results"] += 1

    def check_run(self, run, result):
        """Against a fresh run, and against a baseline that is in the table."""
        assert run.failure is None, run.failure
        key = result.dataset.name, result.experiment.protocol.folds, str(run.method)
        if key not in self.expected:
            self.expected[key] = (
                compare(self.datasets[key[0]], [MethodSpec.parse(key[2])], folds=key[1]).runs[0].metrics
            )
        assert run.metrics == self.expected[key]
        (baseline,) = (other for other in result.runs if other.method.k == run.method.k and not other.verdict)
        if run.verdict:
            assert baseline.method.title in run.verdict.text
            assert np.isclose(run.verdict.change.mean, run.metrics["error"] - baseline.metrics["error"])


def footprint(monkey):
    monkey.user.wait()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    return psutil.Process().memory_info().rss, len(QApplication.allWidgets()), threading.active_count()


def test_random_use_keeps_the_window_sound(another_user, tmp_path):
    monkey = Monkey(another_user, tmp_path)
    for number in range(ACTIONS):
        if number == ACTIONS // 2:
            memory, widgets, threads = footprint(monkey)
        monkey.step()
    memory_after, widgets_after, threads_after = footprint(monkey)
    print(f"{dict(monkey.seen)}\nMemory: {memory / 1e6:.0f} MB halfway, {memory_after / 1e6:.0f} MB at the end")
    assert monkey.seen["with results"] > ACTIONS // 10
    assert (
        memory_after - memory < MOST_GROWTH and widgets_after < widgets + MOST_WIDGETS and threads_after <= threads + 2
    )
    ledger = monkey.session.ledger
    held = sum(len(batch.entries) for batch in ledger.batches) + sum(map(len, ledger._deleted))
    assert sum(isinstance(each, Entry) for each in gc.get_objects()) <= held + 4 * MOST_RUNS
    assert len(list(recovery._root().glob("*"))) <= 1
    for path in tmp_path.glob("*.msproj"):
        assert load_project(path).result.runs
