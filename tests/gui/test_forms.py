"""The methods list and the forms that derive from options."""

from PySide6.QtCore import Qt

from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.spec import MethodSpec, index_options, learner_options
from metricstudio.gui.forms import OptionsForm


def test_every_method_has_a_form_that_gives_back_its_defaults(qtbot, window):
    for name in METHODS:
        form = OptionsForm(learner_options(name) | index_options())
        qtbot.addWidget(form)
        assert form.values() == {key: field.option.default for key, field in form.fields.items()}
        assert all(field.editor.toolTip() for field in form.fields.values())


def test_editing_shows_hashing_options_only_with_hashing_on(user):
    user.sample("iris")
    panel = user.window.methods
    panel.list.setCurrentRow(1)
    user.press(panel.edit_button)
    editor = user.dialog()
    advanced = [field.editor for field in editor.learner.fields.values() if field.option.advanced]
    assert not any(widget.isVisible() for widget in [*advanced, editor.index.fields["bits"].editor])
    user.press(editor.learner.fold)
    user.choose(editor.index.fields["hash"].editor, "eigen")
    assert all(widget.isVisible() for widget in [*advanced, editor.index.fields["bits"].editor])
    user.type(editor.index.fields["bits"].editor, "many")
    assert "whole number" in editor.problem.text() and not editor.save.isEnabled()
    user.type(editor.index.fields["bits"].editor, "16")
    user.type(editor.learner.fields["n_components"].editor, "3")
    user.press(editor.save)
    assert user.session.methods[1] == MethodSpec.parse("qcsml:hash=eigen,bits=16,n_components=3")
    assert panel.list.item(1).text() == user.session.methods[1].title


def test_duplicate_and_remove(user):
    user.sample("iris")
    panel = user.window.methods
    user.press(panel.duplicate_button)
    editor = user.dialog()
    user.press(editor.save)
    assert "already in the list" in editor.problem.text()
    user.choose(editor.learner.fields["scaling"].editor, "none")
    user.press(editor.save)
    assert user.session.methods[-1] == panel.current == MethodSpec.parse("euclidean:scaling=none")
    for _ in range(5):
        user.key(panel.list, Qt.Key.Key_Delete)
    assert user.session.methods == () and not user.window.train_bar.train.isEnabled()


def test_the_protocol_is_put_in_words_and_an_impossible_one_blocks_train(user):
    user.sample("iris")
    fields, bar = user.window.evaluation.protocol.fields, user.window.train_bar
    assert not user.window.evaluation.features.isVisible() and not fields["unrestricted"].editor.isVisible()
    user.type(fields["folds"].editor, "3")
    assert bar.plan.text().startswith("3-fold")
    for folds, size, complaint in (("3", "100", "not both"), ("", "900", "leaves none"), ("x", "", "Folds must")):
        user.type(fields["folds"].editor, folds)
        user.type(fields["train_size"].editor, size)
        assert complaint in bar.plan.text() and not bar.train.isEnabled()
    user.type(fields["folds"].editor, "")
    user.type(fields["train_size"].editor, "100")
    user.use("euclidean")
    user.train()
    assert [len(split.train) for split in user.session.result.splits] == [100]


def test_a_pretrained_model_is_fetched_only_on_request(user, monkeypatch):
    from metricstudio.experiment import engine
    from metricstudio.features.hub import DownloadNeeded
    from metricstudio.gui import trainer

    fetched, trained_with = [], []

    def run_experiment(dataset, experiment, **rest):
        trained_with.append(list(fetched))
        raise DownloadNeeded(experiment.features.model)

    monkeypatch.setattr(engine, "run_experiment", run_experiment)
    monkeypatch.setattr(trainer, "download_model", fetched.append)
    user.sample("fashion")
    fields = user.window.evaluation.features.fields
    assert not fields["model"].editor.isVisible()
    user.choose(fields["name"].editor, "pretrained")
    user.type(fields["model"].editor, "owner/model")
    user.train()
    assert "Download it" in user.window.banner.message.text() and fetched == []
    user.press(user.window.banner.action)
    assert trained_with == [[], ["owner/model"]]
    user.choose(fields["name"].editor, "pixels")
    assert not fields["model"].editor.isVisible() and user.window.train_bar.train.isEnabled()
