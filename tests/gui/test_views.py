"""What each view draws is what the result holds."""

import numpy as np
import pyqtgraph as pg
import pytest
from PIL import Image, ImageQt
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QTextDocument
from PySide6.QtSvg import QSvgGenerator, QSvgRenderer

from metricstudio.core.trace import Candidate, LossPoint, Spectrum
from metricstudio.data.dataset import Dataset
from metricstudio.experiment.result import Confusion, Run
from metricstudio.experiment.spec import DEFAULT_METHODS
from metricstudio.gui import theme
from metricstudio.gui.gallery.pictures import Pictures
from metricstudio.gui.plots.confusion import ConfusionPlot
from metricstudio.gui.plots.panel import Axis, Key


def drawn(plot, kind=pg.PlotCurveItem):
    return [item.getData() for item in plot.box.addedItems if isinstance(item, kind)]


def is_drawn(plot, x, y, kind=pg.PlotCurveItem):
    return any(len(xs) == len(x) and np.allclose([xs, ys], [x, y]) for xs, ys in drawn(plot, kind))


def test_a_sample_and_train_fill_every_view(user):
    user.sample("wine")
    user.train()
    result, labels = user.session.result, user.session.dataset.labels
    assert [run.method for run in result.runs] == list(DEFAULT_METHODS)
    for shown, run in zip(user.table(), result.runs, strict=True):
        assert shown["method"] == run.method.title
        assert float(shown["error"]) == pytest.approx(100 * run.metrics["error"], abs=0.006)
        assert float(shown["auc"]) == pytest.approx(run.metrics["auc"], abs=6e-5)

    losses, violated, spectra, candidates = user.view("Training").chart.plots
    points = [event for event in result.runs[1].folds[0].trace if isinstance(event, LossPoint)]
    points = [point for point in points if point.stage == points[-1].stage]
    assert is_drawn(losses, [point.step for point in points], [point.training for point in points])
    assert is_drawn(violated, [point.step for point in points], [point.violated for point in points])
    trace = result.runs[2].folds[0].trace
    spectrum = [event.values for event in trace if isinstance(event, Spectrum)][-1]
    assert is_drawn(spectra, np.arange(len(spectrum)) + 1, spectrum)
    scores = [event.score for event in trace if isinstance(event, Candidate)]
    assert is_drawn(candidates, np.arange(len(scores)) + 1, scores, pg.ScatterPlotItem)

    roc = user.view("ROC")
    curves = [run.curves["roc"] for run in result.runs]
    assert all(is_drawn(roc.chart.plots[0], curve.x, curve.y) for curve in curves)
    user.choose(roc.axis, "Logarithmic")
    assert all(is_drawn(roc.chart.plots[0], np.log10(curve.x[1:]), curve.y[1:]) for curve in curves)

    cmc, refusal = user.view("Retrieval").chart.plots
    for run, (_, y) in zip(result.runs, drawn(cmc), strict=True):
        assert np.allclose(y, run.curves["cmc"].y)
        assert is_drawn(refusal, run.curves["refusal"].x, run.curves["refusal"].y)

    for run, matrix in zip(result.runs, user.view("Confusion").plot.matrices, strict=True):
        assert np.array_equal(matrix.counts, run.confusion.matrix(3))
        assert np.array_equal(matrix.totals, np.bincount(labels))

    neighbours = user.view("Neighbours")
    user.press(neighbours.next)
    assert neighbours.grid.query == result.splits[0].queries[1]
    for run, strip in zip(result.runs, neighbours.grid.strips, strict=True):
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
    user.wait(lambda: hasattr(view, "chart") and is_drawn(view.chart.plots[0], [0, 1, 2], [2, 1, 2 / 3]))
    assert user.table()[0]["verdict"] == "Training…"


def test_ticks_choose_the_runs_and_colours_stay(trained):
    table = trained.window.results.table
    before = trained.view("ROC").chart.legend
    for row in (0, 1):
        box = table.visualRect(table.model().index(row, 0))
        trained.click(table.viewport(), box.adjusted(0, 0, 30 - box.width(), 0).center())
        roc = trained.view("ROC")
        assert row or (roc.chart.legend == before[1:] and len(drawn(roc.chart.plots[0])) == 1)
    assert roc.message.isVisible() and "Tick a run" in roc.message.text()
    trained.key(table, Qt.Key.Key_Space)
    assert roc.chart.legend == before[1:] and not roc.message.isVisible()


def test_neighbours_follow_the_filter_the_split_and_the_keys(trained):
    view, result, labels = trained.view("Neighbours"), trained.session.result, trained.session.dataset.labels
    mistakes = [
        [
            row
            for at, row in enumerate(split.queries)
            if any(run.folds[number].predicted[at] != labels[row] for run in result.runs)
        ]
        for number, split in enumerate(result.splits)
    ]
    number = int(np.argmax([len(rows) for rows in mistakes]))
    trained.choose(view.split, f"Split {number + 1}")
    trained.choose(view.filter, "Some method is wrong")
    seen = []
    for _ in mistakes[number]:
        seen.append(view.grid.query)
        trained.key(trained.window.results.table, Qt.Key.Key_Right)
    assert seen == mistakes[number]
    trained.key(trained.window.tabs.tabBar(), Qt.Key.Key_Left)
    assert trained.window.tabs.currentWidget().title == "Confusion"
    assert trained.view("Training").split.currentIndex() == number


def test_thumbnails_load_only_for_what_is_shown(user):
    user.sample("fashion")
    user.use("euclidean")
    user.train()
    view = user.view("Neighbours")
    assert set(view.pictures.thumbnails) == {view.grid.query, *view.grid.strips[0].rows}
    thumbnail = view.pictures.thumbnails[view.grid.query]
    original = Image.open(user.session.dataset.images[view.grid.query])
    assert [thumbnail.pixelColor(x, 9).red() for x in range(28)] == [
        original.getpixel((x, 9)) for x in range(28)
    ]


def test_true_classes_are_rows_even_among_thousands(qtbot, window):
    everyone = np.arange(5749)
    confusion = Confusion(
        np.append(everyone, [4000, 7]), np.append(everyone, [12, 9]), np.append(everyone * 0 + 2, [30, 1])
    )
    plot = ConfusionPlot()
    qtbot.addWidget(plot)
    plot.resize(800, 400)
    runs = [(Key("run", "#000000"), Run(DEFAULT_METHODS[0], confusion=confusion))]
    plot.draw(runs, [f"person {number}" for number in everyone], theme.LIGHT, most=12)
    assert plot.names[:4] == ["person 4000", "person 12", "person 7", "person 9"]
    picture, square = plot.grab().toImage(), plot.squares(QRectF(plot.rect()))[0]

    def colour(down, across):
        step = square.width() / 12
        return picture.pixelColor(int(square.left() + across * step + 3), int(square.top() + down * step + 3))

    assert colour(0, 1) == QColor(theme.LIGHT.bad)
    assert colour(1, 0) == QColor(theme.LIGHT.raised)


def test_class_names_stay_text(user, tmp_path):
    names = ["age<30", "<b>x", "a_b&c"]
    rng = np.random.default_rng(0)
    rows = [f"{rng.normal(row % 3):.3f},{rng.normal():.3f},{names[row % 3]}" for row in range(60)]
    (tmp_path / "people.csv").write_text("\n".join(["<i>a,b,class", *rows]))
    user.open(tmp_path / "people.csv")
    user.use("euclidean")
    user.train()

    def as_read(markup):
        document = QTextDocument()
        document.setHtml(markup)
        return document.toPlainText()

    plot = user.view("Confusion").plot
    square = plot.squares(QRectF(plot.rect()))[0]
    assert sorted(plot.names) == sorted(names)
    assert f"True: {plot.names[1]}" in as_read(plot.tip_at(square.center()))
    grid = user.view("Neighbours").grid
    strip, _, card = next(grid.cards(QRectF(grid.rect())))
    assert f"Class: {user.session.dataset.label_of(strip.rows[0])}\n<i>a: " in as_read(
        grid.tip_at(card.center())
    )


def test_the_theme_reaches_the_plots(trained):
    roc = trained.view("ROC")
    trained.window.set_theme(theme.DARK)
    trained.wait()
    assert [key.colour for key in roc.chart.legend] == [
        theme.DARK.runs[e.slot] for e in trained.session.entries
    ]
    assert roc.chart.grab().toImage().pixelColor(2, 2) == QColor(theme.DARK.surface)


@pytest.mark.parametrize("log", [False, True])
def test_a_chart_painted_into_an_svg_looks_as_on_screen(trained, tmp_path, log):
    roc = trained.view("ROC")
    roc.axis.setCurrentIndex(log)
    trained.wait()
    chart, file = roc.chart, QSvgGenerator()
    file.setFileName(str(tmp_path / "roc.svg"))
    file.setViewBox(chart.rect())
    with QPainter(file) as painter:
        chart.paint(painter, QRectF(chart.rect()))
    again = QImage(chart.size(), QImage.Format.Format_RGB32)
    again.fill(Qt.GlobalColor.white)
    with QPainter(again) as painter:
        QSvgRenderer(file.fileName()).render(painter)

    def ink(image):
        """Which squares of 8 pixels inside the axes hold some of a curve or of the grid."""
        inside = image.copy(chart.plots[0].box.sceneBoundingRect().toRect()).convertToFormat(
            QImage.Format.Format_Grayscale8
        )
        return np.asarray(ImageQt.fromqimage(inside).reduce(8)) < 254

    assert ink(again).any() and np.mean(ink(again) == ink(chart.grab().toImage())) > 0.92


def test_ticks_are_round_and_inside_the_axis():
    assert [text for _, text in Axis(percent=True).ticks(-0.01, 1.01, 5)] == [
        "0%",
        "20%",
        "40%",
        "60%",
        "80%",
        "100%",
    ]
    assert Axis(log=True, percent=True).ticks(-3.2, 0.1, 4) == [
        (-3, "0.1%"),
        (-2, "1%"),
        (-1, "10%"),
        (0, "100%"),
    ]
    assert Axis(whole=True).ticks(*Axis(whole=True).span([np.ones(3)]), 8) == [(1, "1")]


def test_rows_of_pixels_are_shown_as_pictures_and_other_square_tables_are_not():
    from sklearn.datasets import load_digits

    def shape(values):
        return Pictures(Dataset("table", np.zeros(len(values), np.int32), ("a",), values=values)).shape

    noise = np.random.default_rng(0).random((200, 64))
    assert [shape(values) for values in (load_digits().data, noise, noise.cumsum(axis=1))] == [
        (8, 8),
        None,
        None,
    ]
