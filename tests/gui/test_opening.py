"""Getting data into the window, and the import preview."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from metricstudio.core import progress
from metricstudio.data.samples import SAMPLES
from metricstudio.data.source import Source

IRIS = SAMPLES["iris"].path.read_text().splitlines()


def write(path, lines):
    path.write_text("\n".join(lines) + "\n")
    return path


def choose_file(user, button, path):
    user.press(button)
    user.name_file(path)


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent")  # its replacement is newer than our oldest Qt
def test_a_dropped_file_loads_with_no_question(user):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(SAMPLES["iris"].path)])
    how = Qt.DropAction.CopyAction, dropped, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    QApplication.sendEvent(user.window, QDragEnterEvent(QPoint(300, 300), *how))
    QApplication.sendEvent(user.window, QDropEvent(QPointF(300, 300), *how))
    user.wait()
    assert user.dialog() is None and not user.window.banner.isVisible()
    assert user.window.data.shape.text().startswith("150 rows · 4 features · 3 classes")
    assert [size for _, size in user.window.data.bars.bars] == [50, 50, 50]


@pytest.mark.parametrize("lines", [[], [*IRIS[:70], "1,inf,2,3,setosa"]], ids=["empty", "infinite"])
def test_a_bad_file_is_named_and_earlier_results_stay(trained, tmp_path, lines):
    before = trained.table()
    trained.open(write(tmp_path / "bad.csv", lines))
    assert trained.window.banner.isVisible() and "bad.csv" in trained.window.banner.message.text()
    assert trained.table() == before and trained.session.source.path == SAMPLES["iris"].path


def test_bad_rows_open_the_preview_and_the_answer_is_remembered(user, tmp_path):
    path = write(tmp_path / "flowers.csv", [*IRIS[:120], "5.1,oops,1.4,0.2,setosa", *IRIS[120:]])
    user.open(path)
    preview = user.dialog()
    assert "oops" in preview.problem.text() and not preview.load.isEnabled()
    user.press(preview.answers.itemAt(0).widget())
    user.press(preview.load)
    assert len(user.session.dataset) == 150 and "1\N{NO-BREAK SPACE}skipped" in user.window.data.findings.text()
    user.pick(user.window.samples_menu, "Wine")
    user.open(path)
    assert user.dialog() is None and user.session.source.path == path


def test_a_toss_up_for_the_label_is_asked(user, tmp_path):
    rng = np.random.default_rng(0)
    rows = [f"{rng.random():.3f},{'ab'[row % 2]},{'xyz'[row % 3]},{rng.random():.3f}" for row in range(60)]
    user.open(write(tmp_path / "either.csv", ["u,colour,shape,v", *rows]))
    preview = user.dialog()
    answers = {each.text(): each for each in (preview.answers.itemAt(place).widget() for place in (0, 1))}
    user.press(answers["shape"])
    user.press(preview.load)
    assert user.session.dataset.classes == ("x", "y", "z")


def test_the_preview_shows_rows_and_changes_roles_and_format(user):
    user.sample("iris")
    user.press(user.window.data.options_button)
    preview = user.dialog()
    model, table = preview.model, preview.table
    assert [model.index(0, place).data().split()[0] for place in range(5)] == ["Feature"] * 4 + ["Label"]
    assert float(model.index(1, 0).data()) == float(IRIS[1].split(",")[0])
    separator = preview.form.fields["separator"].editor
    assert separator.currentText() == "auto (comma)"
    user.choose(separator, "tab")
    user.wait(lambda: preview.options.separator == "tab" and model.columnCount() != 5)
    user.press(preview.reset)
    user.click(table.viewport(), table.visualRect(model.index(0, 1)).center())
    user.pick(preview.roles_menu, "Ignore")
    user.press(preview.load)
    assert [column.name for column in user.session.dataset.columns] == [IRIS[0].split(",")[at] for at in (0, 2, 3)]


def test_loading_can_be_cancelled(user, monkeypatch):
    def load(self):
        while not threading.Event().wait(0.005):
            progress.report(0.5)

    monkeypatch.setattr(Source, "load", load)
    user.click(user.window.welcome.samples["iris"])
    user.wait(lambda: user.window.status.bar.value() > 0)
    user.press(user.window.status.cancel)
    assert user.session.dataset is None and user.session.activity is None


def test_a_test_file_becomes_the_split(user, tmp_path):
    user.open(write(tmp_path / "train.csv", IRIS[::2]))
    choose_file(user, user.window.data.add_test, write(tmp_path / "test.csv", [IRIS[0], *IRIS[1::2]]))
    assert user.window.data.companion.text() == "Test: test.csv (75)"
    assert user.window.train_bar.plan.text().startswith("Given split")
    user.press(user.window.data.drop_companion)
    assert len(user.session.dataset) == 75


def test_a_pair_list_has_curves_but_says_why_it_has_no_neighbours(user, tmp_path):
    pairs = np.random.default_rng(0).choice(150, (600, 2))
    lines = [f"{a + 1},{b + 1},{int(a // 50 == b // 50)}" for a, b in pairs if a != b]
    user.sample("iris")
    choose_file(user, user.window.data.add_pairs, write(tmp_path / "pairs.csv", ["a,b,same", *lines]))
    user.use("euclidean")
    user.train()
    assert "map" not in user.table()[0] and not user.view("ROC").message.isVisible()
    for title in ("Retrieval", "Confusion", "Neighbours"):
        message = user.view(title).message
        assert message.isVisible() and "pair list has no queries" in message.text()
