"""What each view draws is what the result holds."""

from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image, ImageQt
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor

from metricstudio.core.trace import Candidate, LossPoint, Spectrum
from metricstudio.data.dataset import Dataset
from metricstudio.data.samples import SAMPLES
from metricstudio.experiment.result import Confusion, Run
from metricstudio.experiment.spec import DEFAULT_METHODS
from metricstudio.gui import theme
from metricstudio.gui.figure_export import svg_text
from metricstudio.gui.gallery.pictures import Pictures
from metricstudio.gui.plots.canvas import Canvas
from metricstudio.gui.plots.confusion import ConfusionPlot, pair_table
from metricstudio.gui.plots.panel import Axis, Key
from metricstudio.storage.project import save_project


def is_drawn(panel, x, y):
    return any(len(each.x) == len(x) and np.allclose([each.x, each.y], [x, y]) for each in panel.series)


def test_a_sample_and_train_fill_every_view(user):
    user.sample("wine")
    user.train()
    result, labels = user.session.result, user.session.dataset.labels
    assert [run.method for run in result.runs] == list(DEFAULT_METHODS)
    for shown, run in zip(user.table(), result.runs, strict=True):
        assert shown["method"] == run.method.title
        assert float(shown["error"]) == pytest.approx(100 * run.metrics["error"], abs=0.006)
        assert float(shown["auc"]) == pytest.approx(run.metrics["auc"], abs=6e-5)

    losses, violated, spectra, candidates = user.view("Training").canvas.plot.panels
    points = [event for event in result.runs[1].folds[0].trace if isinstance(event, LossPoint)]
    points = [point for point in points if point.stage == points[-1].stage]
    assert is_drawn(losses, [point.step for point in points], [point.training for point in points])
    assert is_drawn(violated, [point.step for point in points], [point.violated for point in points])
    trace = result.runs[2].folds[0].trace
    spectrum = [event.values for event in trace if isinstance(event, Spectrum)][-1]
    assert is_drawn(spectra, np.arange(len(spectrum)) + 1, spectrum)
    scores = [event.score for event in trace if isinstance(event, Candidate)]
    assert is_drawn(candidates, np.arange(len(scores)) + 1, scores)

    roc = user.view("ROC")
    curves = [run.curves["roc"] for run in result.runs]
    assert all(is_drawn(roc.canvas.plot.panels[0], curve.x, curve.y) for curve in curves)

    cmc, refusal = user.view("Retrieval").canvas.plot.panels
    for run in result.runs:
        assert is_drawn(cmc, run.curves["cmc"].x, run.curves["cmc"].y)
        assert is_drawn(refusal, run.curves["refusal"].x, run.curves["refusal"].y)

    for run, matrix in zip(result.runs, user.view("Confusion").canvas.plot.matrices, strict=True):
        assert np.array_equal(matrix.counts, run.confusion.matrix(3))
        assert np.array_equal(matrix.totals, np.bincount(labels))

    neighbours = user.view("Neighbours")
    user.press(neighbours.next)
    assert neighbours.canvas.plot.query == result.splits[0].queries[1]
    for run, strip in zip(result.runs, neighbours.canvas.plot.strips[:-1], strict=True):
        assert np.array_equal(strip.rows, run.folds[0].neighbours[1])
        assert np.array_equal(strip.distances, run.folds[0].distances[1])


def test_curves_arrive_while_a_method_trains(user, monkeypatch):
    from metricstudio.core import progress
    from metricstudio.learners.qcsml import QCSML

    def fit(self, *args, **kwargs):
        for step in range(3):
            progress.emit(LossPoint("fit", step, 1 / (step + 1), 2 / (step + 1), 0.5))
        while True:
            progress.checkpoint()

    monkeypatch.setattr(QCSML, "fit", fit)
    user.sample("iris")
    user.use("qcsml")
    user.click(user.window.train_bar.train)
    view = user.window.views["Training"]
    user.wait(lambda: hasattr(view, "canvas") and is_drawn(view.canvas.plot.panels[0], [0, 1, 2], [2, 1, 2 / 3]))
    assert user.table()[0]["verdict"] == "Training…"


def test_ticks_choose_the_runs_and_colours_stay(trained):
    table = trained.window.results.table
    before = trained.view("ROC").canvas.plot.panels[0].keys
    for row in (0, 1):
        box = table.visualRect(table.model().index(row, 0))
        trained.click(table.viewport(), box.adjusted(0, 0, 30 - box.width(), 0).center())
        roc = trained.view("ROC")
        assert row or (roc.canvas.plot.panels[0].keys == before[1:])
    assert roc.message.isVisible() and "Tick a run" in roc.message.text()
    trained.key(table, Qt.Key.Key_Space)
    assert roc.canvas.plot.panels[0].keys == before[1:] and not roc.message.isVisible()


def test_thumbnails_load_only_for_what_is_shown(user):
    user.sample("fashion")
    user.use("euclidean")
    user.train()
    view, paths = user.view("Neighbours"), user.session.dataset.images
    user.wait(lambda: len(view.pictures.thumbnails) > 1)
    user.wait()
    grid = view.canvas.plot
    shown = [grid.query, *(strip.rows[rank] for strip, rank, _ in grid.cards(view.canvas.box))]
    assert set(view.pictures.thumbnails) == {paths[row] for row in shown}
    thumbnail, original = view.pictures.thumbnails[paths[grid.query]], Image.open(paths[grid.query])
    assert [thumbnail.pixelColor(x, 9).red() for x in range(28)] == [original.getpixel((x, 9)) for x in range(28)]


def test_true_classes_are_rows_even_among_thousands(qtbot, window):
    everyone = np.arange(5749)
    confusion = Confusion(
        np.append(everyone, [4000, 7]), np.append(everyone, [12, 9]), np.append(everyone * 0 + 2, [30, 1])
    )
    runs, names = (
        [(Key("run", 0), Run(DEFAULT_METHODS[0], confusion=confusion))],
        [f"person {number}" for number in everyone],
    )
    table, _ = pair_table(runs, names, shares=True)
    assert table.rows()[1:] == [["person 4000 → person 12", 30 / 32], ["person 7 → person 9", 1 / 3]]

    plot, canvas = ConfusionPlot(runs, names, most=12), Canvas()
    qtbot.addWidget(canvas)
    canvas.resize(800, 400)
    canvas.show_plot(plot)
    assert plot.names[:4] == ["person 4000", "person 12", "person 7", "person 9"]
    picture, square = canvas.grab().toImage(), plot.squares(canvas.box)[0]

    def colour(down, across):
        return picture.pixelColor((plot.cell_box(square, down, across).topLeft() + QPointF(3, 3)).toPoint())

    assert colour(0, 1) == QColor(theme.LIGHT.bad)
    assert colour(1, 0) == QColor(theme.LIGHT.raised)


def test_the_theme_reaches_the_plots(trained):
    roc = trained.view("ROC")
    trained.window.set_theme(theme.DARK)
    trained.wait()
    picture = ImageQt.fromqimage(roc.canvas.grab().toImage()).convert("RGB")
    colours = {QColor(*colour).name() for _, colour in picture.getcolors(10**6)}
    assert {theme.DARK.surface, *(theme.DARK.runs[entry.slot] for entry in trained.session.entries)} <= colours
    assert theme.LIGHT.surface not in colours


def test_every_view_says_why_it_is_empty(user, monkeypatch):
    from metricstudio.core.errors import InputError
    from metricstudio.learners.kissme import KISSME

    def fit(self, *args, **kwargs):
        raise InputError("No.")

    def messages():
        for view in map(user.view, user.window.views):
            assert view.message.isVisible() and view.figures() == []
            yield view.message.text()

    monkeypatch.setattr(KISSME, "fit", fit)
    user.sample("iris")
    assert all("Press Train" in text for text in messages())
    user.use("kissme")
    user.train()
    assert all("Every method failed" in text for text in messages())


def test_a_project_without_its_data_shows_what_it_can(user, another_user, tmp_path):
    data = tmp_path / "flowers.csv"
    data.write_bytes(SAMPLES["iris"].path.read_bytes())
    user.open(data)
    user.use("kissme", "kissme:bits=8", "kissme:bits=16")
    user.train()
    save_project(user.session.result, tmp_path / "flowers.msproj")
    data.unlink()
    later = another_user()
    later.open(tmp_path / "flowers.msproj")
    assert later.session.dataset.values is None
    for title in set(later.window.views) - {"Map"}:
        assert all(svg_text(figure) for figure in later.view(title).figures()) and later.view(title).figures()
    assert "needs the data" in later.view("Map").message.text()
    assert "needs the data" in later.view("Metric").weights.plot.name
    neighbours = later.view("Neighbours")
    assert "need the data" in neighbours.canvas.plot.note and not neighbours.new.isVisible()


def test_a_pair_list_has_a_threshold_and_a_map_but_no_queries(user, tmp_path):
    rng = np.random.default_rng(0)
    pairs = {tuple(sorted(pair)) for pair in rng.integers(150, size=(600, 2)).tolist() if pair[0] != pair[1]}
    lines = [f"{first + 1},{second + 1},{int(first // 50 == second // 50)}" for first, second in sorted(pairs)]
    (tmp_path / "pairs.csv").write_text("\n".join(["first,second,same", *lines]))
    user.sample("iris")
    user.window.workbench.use_companion("pairs", tmp_path / "pairs.csv")
    user.wait()
    user.use("euclidean", "euclidean:bits=16")
    user.train()
    assert sum(astuple(user.view("ROC").cut.decisions)) == len(user.session.split.pairs)
    assert all(user.view(title).figures() for title in ("Map", "Metric", "Hashing"))
    assert all("no queries" in user.view(title).message.text() for title in ("Retrieval", "Confusion", "Neighbours"))


def test_ticks_are_round_and_inside_the_axis():
    assert [text for _, text in Axis(percent=True).ticks(-0.01, 1.01, 5)] == ["0%", "20%", "40%", "60%", "80%", "100%"]
    assert Axis(log=True, percent=True).ticks(-3.2, 0.1, 4) == [(-3, "0.1%"), (-2, "1%"), (-1, "10%"), (0, "100%")]
    assert Axis(whole=True).ticks(*Axis(whole=True).span([np.ones(3)]), 8) == [(1, "1")]


def test_rows_of_pixels_are_shown_as_pictures_and_other_square_tables_are_not():
    from sklearn.datasets import load_digits

    def shape(values):
        return Pictures(Dataset("table", np.zeros(len(values), np.int32), ("a",), values=values)).shape

    noise = np.random.default_rng(0).random((200, 64))
    assert [shape(values) for values in (load_digits().data, noise, noise.cumsum(axis=1))] == [(8, 8), None, None]
