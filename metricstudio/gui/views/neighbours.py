"""One query, and what each method finds nearest to it."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from metricstudio.experiment.result import Fold
from metricstudio.gui import theme
from metricstudio.gui.gallery.grid import NeighbourGrid, Strip
from metricstudio.gui.gallery.pictures import Pictures
from metricstudio.gui.session import Topic
from metricstudio.gui.views.base import SplitChoice, View
from metricstudio.gui.widgets import button, label, on_key, scrolled


class NeighboursView(View):
    title = "Neighbours"
    help = "One query at a time, with what each method finds nearest to it."
    topics = Topic.RUNS | Topic.SELECTION
    needs_queries = "are no neighbours to show"

    def build(self) -> QWidget:
        self.grid = NeighbourGrid()
        self.pictures: Pictures | None = None
        self.filter = self.add_choice(
            "Which queries to step through.",
            {"All queries": "all", "Some method is wrong": "wrong", "Methods disagree": "disputed"},
        )
        self.split = SplitChoice(self.session)
        self.previous = button(
            "", partial(self.step, -1), role="icon", icon="left", help="Previous query (Left)."
        )
        self.next = button("", partial(self.step, 1), role="icon", icon="right", help="Next query (Right).")
        self.position = label(role="small")
        self.position.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.position.setMinimumWidth(84)
        for control in (self.split, self.previous, self.position, self.next):
            self.controls.addWidget(control)
        for keys, steps in (("Left", -1), ("Right", 1)):
            on_key(keys, self, partial(self.step, steps), anywhere=True)
        return scrolled(self.grid)

    def folds(self) -> list[Fold]:
        return [run.folds[self.session.selection.split] for _, run in self.keyed_runs()]

    def places(self) -> np.ndarray:
        """The positions, among the split's queries, of those that pass the filter."""
        split, dataset = self.session.split, self.session.dataset
        assert split and dataset is not None
        predicted = np.array([fold.predicted for fold in self.folds()])
        match self.filter.currentData():
            case "wrong":
                return np.flatnonzero((predicted != dataset.labels[split.queries]).any(axis=0))
            case "disputed":
                return np.flatnonzero((predicted != predicted[0]).any(axis=0))
        return np.arange(len(split.queries))

    def _current(self, places: np.ndarray) -> int:
        """Where the selected row stands among `places`; the first, if it is not one of them."""
        assert self.session.split
        return int(np.argmax(self.session.split.queries[places] == self.session.selection.row))

    def step(self, steps: int) -> None:
        if self.why_not() is None and self.session.split and len(places := self.places()):
            place = places[(self._current(places) + steps) % len(places)]
            self.session.select(row=int(self.session.split.queries[place]))

    def draw(self) -> None:
        split, dataset, places = self.session.split, self.session.dataset, self.places()
        assert split and dataset is not None
        if self.pictures is None or self.pictures.dataset is not dataset:
            self.pictures = Pictures(dataset, self.workbench.jobs, self.grid.update)
        self.split.refresh()
        self.grid.setVisible(len(places) > 0)
        for control in (self.previous, self.next):
            control.setEnabled(len(places) > 1)
        if not len(places):
            self.position.setText("0 of 0")
            self.caption.setText("No query of this split fits the filter.")
            return
        current = self._current(places)
        place, strips = places[current], []
        for (key, run), fold in zip(self.keyed_runs(), self.folds(), strict=True):
            found = fold.neighbours[place] >= 0
            in_bits = dict(run.method.options).get("rerank") is False
            strips.append(
                Strip(
                    key,
                    fold.neighbours[place][found],
                    fold.distances[place][found],
                    fold.predicted[place],
                    in_bits,
                )
            )
        self.position.setText(f"{current + 1:,} of {len(places):,}")
        how = (
            "Distances are on each method's own scale."
            if self.pictures.are_images
            else "Bars: features. Dashes: the query's."
        )
        self.caption.setText(f"Nearest first. {how}")
        self.grid.draw(self.pictures, int(split.queries[place]), strips, theme.current())
