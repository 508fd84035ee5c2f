"""Train, Stop, failures and the results table."""

from PySide6.QtCore import QPoint, Qt

from metricstudio.core.errors import InputError
from metricstudio.data.samples import SAMPLES
from metricstudio.experiment.spec import MethodSpec


def start_and_hold(user, held_kissme):
    user.use("euclidean", "kissme")
    user.click(user.window.train_bar.train)
    user.wait(lambda: held_kissme.is_set() and user.session.entries[0].run is not None)


def test_stop_keeps_finished_runs(user, held_kissme):
    user.sample("iris")
    start_and_hold(user, held_kissme)
    assert user.window.status.bar.isVisible() and not user.window.train_bar.train.isEnabled()
    user.click(user.window.train_bar.stop)
    assert user.window.train_bar.train.isEnabled() and not user.window.status.bar.isVisible()
    assert [row["method"] for row in user.table()] == ["Euclidean"]
    assert "Stopped with 1 of 2" in user.window.status.message.text()


def test_a_stop_before_anything_finishes_brings_the_earlier_results_back(trained, held_kissme):
    before, result = trained.table(), trained.session.result
    trained.use("kissme")
    trained.type(trained.window.evaluation.protocol.fields["folds"].editor, "3")
    trained.click(trained.window.train_bar.train)
    trained.wait(held_kissme.is_set)
    trained.click(trained.window.train_bar.stop)
    assert trained.table() == before and trained.session.result is result
    assert trained.window.results.outdated.isVisible()


def test_closing_during_training_ends_the_worker(user, held_kissme):
    user.sample("iris")
    start_and_hold(user, held_kissme)
    assert not user.window.close()
    user.click(user.dialog().discard)
    assert not user.window.isVisible()
    assert not user.window.workbench.jobs.running()
    assert user.window.workbench.jobs.close(seconds=30)


def test_new_data_during_training_gets_none_of_its_runs(user, held_kissme):
    user.sample("iris")
    start_and_hold(user, held_kissme)
    user.pick(user.window.samples_menu, "Wine")
    assert user.session.source.path == SAMPLES["wine"].path
    assert user.column("verdict") == ["Stale: iris.csv"] and user.session.result is None


def test_a_failing_method_is_explained_and_the_others_run(user, monkeypatch):
    from metricstudio.learners.kissme import KISSME

    def fit(self, *args, **kwargs):
        raise InputError("Too few pairs.")

    monkeypatch.setattr(KISSME, "fit", fit)
    user.sample("iris")
    user.use("kissme", "euclidean")
    user.train()
    assert [row["verdict"] for row in user.table()] == ["Failed: Too few pairs.", "Baseline"]
    assert [key.name for key, _ in user.view("ROC").keyed_runs()] == ["Euclidean"]


def test_training_again_runs_only_what_is_new(trained):
    folds = [entry.run.folds for entry in trained.session.entries]
    trained.pick(trained.window.methods.menu, "Cosine")
    assert trained.window.results.outdated.isVisible()
    trained.key(trained.window.methods.list, Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    assert [row["method"] for row in trained.table()] == ["Euclidean", "KISSME", "Cosine"]
    assert all(entry.run.folds is old for entry, old in zip(trained.session.entries, folds, strict=False))
    assert len({entry.slot for entry in trained.session.entries}) == 3
    assert not trained.window.results.outdated.isVisible()


def test_columns_sort_and_more_figures_can_be_shown(trained):
    results = trained.window.results
    trained.pick(results.figures_menu, "Macro-F1 %")
    assert "macro_f1" in trained.table()[0]
    header = results.table.horizontalHeader()
    for best_first in (True, False):
        trained.click(
            header.viewport(), QPoint(header.sectionViewportPosition(results.model.keys.index("auc")) + 20, 10)
        )
        areas = [float(row["auc"]) for row in trained.table()]
        assert len(set(areas)) == 2 and areas == sorted(areas, reverse=best_first)


def test_the_verdict_is_shown_and_chosen_settings_can_be_pinned(trained):
    results, run = trained.window.results, trained.session.result.runs[1]
    trained.click(results.table.viewport(), results.table.visualRect(results.model.index(1, 2)).center())
    assert results.details.verdict.text() == run.verdict.text
    assert "Scaling: " in results.details.chosen.text()
    trained.press(results.details.pin)
    assert trained.session.methods[1] in [MethodSpec.of("kissme", fold.chosen) for fold in run.folds]
    trained.train()
    assert trained.session.result.runs[2].folds[0].chosen == {}
