"""What a newcomer needs to be told, or to have in sight, on a small screen."""

import numpy as np

from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.spec import index_options


def write_table(path, header, rows):
    path.write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]))
    return path


def test_the_selected_method_is_explained(user):
    user.sample("iris")
    panel = user.window.methods
    user.click(panel.list.viewport(), panel.list.visualItemRect(panel.list.item(2)).center())
    assert panel.about.text() == METHODS["kissme"].summary
    user.use()
    assert "Add a method" in panel.about.text()


def test_a_learner_that_kept_the_plain_distance_says_so(user, tmp_path):
    # Euclidean distance makes no mistake here, so nothing can beat it.
    points = np.random.default_rng(0).normal(size=(60, 3)) + 100 * np.eye(3)[np.arange(60) % 3]
    rows = [[*point, "abc"[row % 3]] for row, point in enumerate(points)]
    user.open(write_table(tmp_path / "apart.csv", ["u", "v", "w", "class"], rows))
    user.use("kissme", "kissme:blend=0")
    user.train()
    user.select(0)
    assert "KISSME kept the plain distance" in user.window.results.details.notes.text()
    user.select(1)
    assert not user.window.results.details.notes.text()


def test_cameras_are_counted_and_a_pair_list_is_named_as_the_cause_of_staleness(user, tmp_path):
    values = np.random.default_rng(0).normal(size=(80, 2))
    rows = [[f"shot{row}", row // 4, row % 2, *values[row]] for row in range(80)]
    user.open(write_table(tmp_path / "people.csv", ["id", "label", "camera", "u", "v"], rows))
    assert user.window.data.shape.text().endswith("2 cameras")
    user.use("euclidean")
    user.train()
    pairs = [[f"shot{row}", f"shot{row + step}", int(step == 1)] for row in range(0, 72, 2) for step in (1, 5)]
    user.press(user.window.data.add_pairs)
    user.name_file(write_table(tmp_path / "pairs.csv", ["a", "b", "same"], pairs))
    assert user.column("verdict") == ["Stale: without pairs.csv"]


def test_a_reopened_project_shows_its_whole_table_on_a_small_screen(user, another_user, tmp_path):
    user.use("euclidean", "cosine", "invcov", "kissme:bits=64")
    for sample in ("Iris", "Wine"):
        user.pick(user.window.samples_menu, sample)
        user.train()
    user.save(tmp_path / "both.msproj")
    later = another_user()
    later.window.resize(1178, 662)  # as it opens on a screen of 1280 x 720
    later.open(tmp_path / "both.msproj")
    table = later.window.results.table
    assert (table.verticalScrollBar().value(), table.horizontalScrollBar().maximum()) == (0, 0)


def test_runs_that_differ_only_in_their_cells_show_it(user):
    user.sample("iris")
    user.use("euclidean", "euclidean:index=cells,probes=1", "euclidean:index=cells,probes=2")
    user.train()
    user.press(user.window.results.settings)
    probes = index_options()["probes"].title
    assert (user.column("Look in"), user.column(probes)) == (["auto", "cells", "cells"], ["–", "1", "2"])


def test_the_window_fits_the_screen(window):
    assert window.screen().availableSize().expandedTo(window.minimumSize()) == window.screen().availableSize()
