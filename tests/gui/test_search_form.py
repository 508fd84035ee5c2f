"""Cells in the method editor."""

from metricstudio.experiment.spec import MethodSpec


def test_the_cell_options_appear_with_cells_and_a_clash_blocks_saving(user):
    user.sample("iris")
    user.window.methods.list.setCurrentRow(1)
    user.press(user.window.methods.edit_button)
    editor = user.dialog()
    index, probes, recall = (editor.index.fields[name].editor for name in ("index", "probes", "recall"))
    assert index.isVisible() and not probes.isVisible() and not recall.isVisible()
    user.choose(index, "the nearest cells")
    user.type(probes, "4")
    user.type(recall, "0.9")
    assert "not both" in editor.problem.text() and not editor.save.isEnabled()
    user.choose(editor.index.fields["hash"].editor, "ITQ")
    assert probes.isVisible() and not recall.isVisible()
    user.press(editor.save)
    assert user.session.methods[1] == MethodSpec.parse("qcsml:hash=itq,probes=4")
