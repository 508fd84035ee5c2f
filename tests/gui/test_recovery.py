"""Finished runs outlive a crash."""

import subprocess
import sys

from metricstudio import compare, load_dataset, load_project, save_project
from metricstudio.data.samples import SAMPLES
from metricstudio.storage import recovery

_TRAIN_FOR_EVER = """
import sys, threading
from pathlib import Path
from metricstudio.experiment.spec import MethodSpec
from metricstudio.gui.app import launch
from metricstudio.gui.session import Topic
from metricstudio.gui.window import MainWindow
from metricstudio.learners.kissme import KISSME

KISSME.fit = lambda *args, **kwargs: threading.Event().wait()
show = MainWindow.show

def show_and_train(window):
    show(window)
    session = window.session

    def train():
        if session.plan:
            session.methods = tuple(map(MethodSpec, ["cosine", "invcov", "kissme"]))
            window.workbench.train()

    session.watch(Topic.PLAN, train)
    session.watch(Topic.RUNS, lambda: len(session.compared) == 3 and print("shown", flush=True))

MainWindow.show = show_and_train
launch(Path(sys.argv[1]))
"""


def offered(user):
    user.window.workbench.look_for_crashes()
    user.wait()
    return user.window.offer.isVisible()


def test_killing_the_window_while_it_trains_loses_no_finished_run(user, another_user, tmp_path):
    iris, path = load_dataset(SAMPLES["iris"].path), tmp_path / "study.msproj"
    save_project(compare(iris, ["euclidean"]), path)
    with subprocess.Popen([sys.executable, "-c", _TRAIN_FOR_EVER, path], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "shown\n"
            assert not offered(user)  # that window is still open
        finally:
            process.kill()
    late = another_user()
    assert offered(user) and offered(late)
    user.press(user.window.offer.action)
    expected = compare(iris, ["euclidean", "cosine", "invcov"]).runs
    assert [(run.method, run.metrics, run.verdict) for run in user.session.result.runs] == [
        (run.method, run.metrics, run.verdict) for run in expected
    ]
    assert user.session.unsaved and user.session.path == path

    late.press(late.window.offer.action)
    assert late.table() == [] and "Another window" in late.window.banner.message.text()
    user.press(user.window.save_button)
    assert len(load_project(path).result.runs) == 3 and not list(recovery._root().iterdir())


def crash(user):
    """Leave the journal as a process that has gone would."""
    folder = user.window.workbench.filing.journal.folder
    return folder.rename(folder.with_name(f"{folder.name.split('-')[0]}-1-0"))


def test_a_damaged_piece_costs_only_its_own_runs(trained, another_user):
    recovery.pieces_in(crash(trained))[0].write_bytes(b"PK")
    heir = another_user()
    assert offered(heir)
    heir.press(heir.window.offer.action)
    assert [(row["method"], row["verdict"]) for row in heir.table()] == [("KISSME", "Baseline")]
    assert "Not everything" in heir.window.banner.message.text()


def test_discarded_runs_are_not_offered_again(trained, another_user):
    folder, heir = crash(trained), another_user()
    assert offered(heir)
    heir.press(heir.window.offer.alternative)
    assert not folder.exists() and not offered(heir)


def test_closing_in_good_order_leaves_nothing_behind(trained):
    assert len(recovery.pieces_in(trained.window.workbench.filing.journal.folder)) == 2
    trained.window.close()
    trained.press(trained.dialog().discard)
    assert not list(recovery._root().iterdir())


def test_training_goes_on_where_nothing_can_be_autosaved(user, private_home):
    (private_home / "state").write_text("a file in the folder's place")
    user.sample("iris")
    user.use("euclidean", "cosine")
    user.train()
    assert len(user.session.compared) == 2 and "not safe from a crash" in user.window.banner.message.text()
