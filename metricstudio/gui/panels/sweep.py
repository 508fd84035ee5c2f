"""The form for a sweep: one method, and values for one or two of its options."""

import math
import re
from dataclasses import replace
from itertools import product

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QGridLayout, QLineEdit, QWidget

from metricstudio.core.errors import InputError
from metricstudio.core.options import AUTO, Option, Value, format_value
from metricstudio.experiment.spec import MethodSpec, search_options
from metricstudio.experiment.sweep import MOST_POINTS, varied
from metricstudio.gui.text import counted, tip
from metricstudio.gui.widgets import STRETCH, Choice, button, column, frame, label, row, styled
from metricstudio.gui.workbench import Workbench

_USUAL: dict[str, tuple[Value, ...]] = {
    "bits": (8, 16, 32, 64, 128),
    "k": (1, 3, 5, 9),
    "epsilon": (0.5, 1.0, 1.5, 2.0),
    "n_components": (2, 4, 8, 16),
    "kernel_width": (0.5, 1.0, 2.0),
    "learning_rate": (0.01, 0.03, 0.1),
    "lift": (0.0, 1.0, 3.0),
    "neighbours": (1, 3, 10),
    "probes": (1, 4, 16),
    "recall": (0.8, 0.9, 0.99),
    "rows": (500, 1000, 2000),
    "steps": (128, 512, 2048),
    "weight_decay": (0.003, 0.03, 0.3),
}


def suggestions(option: Option, features: int | None) -> tuple[Value, ...]:
    """Values to start from."""
    if option.kind is bool:
        return True, False
    if option.kind is str:
        return tuple(choice for choice in option.choices if choice != AUTO)
    middle = option.default if isinstance(option.default, int | float) and option.default else None
    around = [option.kind(f * middle) for f in (0.5, 1, 2)] if middle else [option.kind(n) for n in (1, 2, 4)]
    fractions = option.kind is float and option.high <= 1 and not middle
    high = features if features and option.name == "n_components" else option.high
    values = _USUAL.get(option.name, (0.01, 0.1, 0.5) if fractions else around)
    return tuple(dict.fromkeys(v for v in values if isinstance(v, int | float) and option.low <= v <= high))


class _Axis:
    """An option, and the values typed for it."""

    def __init__(self, options: dict[str, Option], features: int | None, blank: str = "") -> None:
        self.options, self.features = options, features
        items: list[tuple[str, object]] = [(option.title, name) for name, option in options.items()]
        self.choice = Choice([(blank, None), *items] if blank else items, "The option to vary.")
        self.editor = QLineEdit()
        self.editor.setAccessibleName("Values")
        self.choice.currentIndexChanged.connect(lambda: self.suggest())

    @property
    def option(self) -> Option | None:
        return self.options.get(self.choice.currentData())

    def suggest(self) -> None:
        option = self.option
        self.editor.setEnabled(option is not None)
        self.editor.setToolTip(tip(option.help, f"Each value is {option.allowed}.") if option else "")
        self.editor.setText(", ".join(map(format_value, suggestions(option, self.features))) if option else "")

    def values(self) -> list[Value]:
        assert self.option
        try:
            values = [self.option.parse(word) for word in re.findall(r"[^\s,;/]+", self.editor.text())]
        except InputError:
            values = []
        styled(self.editor, "" if values else "wrong")
        if not values:
            raise InputError(f"{self.option.title}: list values with commas between, each {self.option.allowed}.")
        return list(dict.fromkeys(values))


class SweepDialog(QDialog):
    def __init__(self, workbench: Workbench, method: MethodSpec, learner: dict[str, Option], parent: QWidget) -> None:
        super().__init__(parent)
        self.workbench, self.method, self.learner = workbench, method, learner
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Sweep")
        options, summary = learner | search_options(), workbench.session.summary
        features = summary.features if summary else None
        self.axes = _Axis(options, features), _Axis(options, features, "nothing else")
        grid = QGridLayout()
        grid.setContentsMargins(14, 12, 14, 12)
        grid.setColumnStretch(3, 1)
        for line, (word, axis) in enumerate(zip(("Vary", "and"), self.axes, strict=True)):
            for place, widget in enumerate((label(word, "muted"), axis.choice, label("over", "muted"), axis.editor)):
                grid.addWidget(widget, line, place)
        self.baseline = QCheckBox("Run Euclidean at each k too, to judge against")
        self.baseline.setChecked(True)
        grid.addWidget(self.baseline, 2, 1, 1, 3)
        self.outcome = label(role="small", wrap=True)
        self.outcome.setMinimumHeight(32)
        self.outcome.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.run = button("Run the sweep", self.accept, role="primary")
        self.run.setDefault(True)
        about = (
            "Each combination becomes a run on the same splits. The best is picked on the test figures, so its "
            "error is optimistic; an option left on auto is chosen without them."
        )
        self.setLayout(
            column(
                label(f"Sweep {method.title}", "title", wrap=True),
                label(about, "muted", wrap=True),
                frame(grid, "card"),
                self.outcome,
                STRETCH,
                row(STRETCH, button("Cancel", self.reject), self.run),
                spacing=8,
                margins=(16, 14, 16, 14),
            )
        )
        self.resize(580, 290)
        first = "bits" if method.hashed else "n_components" if "n_components" in learner else "k"
        self.axes[0].choice.setCurrentIndex(self.axes[0].choice.findData(first))
        for axis in self.axes:
            axis.suggest()
            axis.editor.textChanged.connect(lambda: self._check())
            axis.choice.currentIndexChanged.connect(lambda: self._check())
        self._check()

    def _grid(self) -> dict[str, list[Value]]:
        styled(self.axes[1].editor, "")
        if self.axes[0].option is self.axes[1].option:
            raise InputError("Choose two different options.")
        return {axis.option.name: axis.values() for axis in self.axes if axis.option}

    def points(self) -> list[MethodSpec]:
        grid = self._grid()
        if (size := math.prod(map(len, grid.values()))) > MOST_POINTS:
            raise InputError(f"That makes {size:,} combinations; the limit is {MOST_POINTS}.")
        changes = (dict(zip(grid, point, strict=True)) for point in product(*grid.values()))
        return list(dict.fromkeys(varied(self.method, change) for change in changes))

    def _baselines(self) -> list[MethodSpec]:
        wanted = self.baseline.isChecked() and not self.baseline.isHidden()
        return [varied(MethodSpec("euclidean"), {"k": k}) for k in self._grid()["k"]] if wanted else []

    def _check(self) -> None:
        by_k = any(axis.choice.currentData() == "k" for axis in self.axes)
        self.baseline.setVisible(by_k and replace(self.method, options=()) != MethodSpec("euclidean"))
        try:
            points = self.points()
        except InputError as error:
            styled(self.outcome, "error").setText(str(error))
            self.run.setEnabled(False)
            return
        fits = len({tuple(item for item in point.options if item[0] in self.learner) for point in points})
        shared = ", which share one fit" if fits == 1 < len(points) else f", from {fits} fits" * (fits < len(points))
        styled(self.outcome, "small").setText(f"{counted(len(points), 'run')}{shared}.")
        self.run.setEnabled(True)

    def accept(self) -> None:
        if self.run.isEnabled():
            name = f"{self.method.title}: {', '.join(self._grid())}"
            self.workbench.run_methods(self.points(), name, self._baselines())
            super().accept()


def open_sweep(workbench: Workbench, method: MethodSpec, parent: QWidget) -> None:
    workbench.with_options(method.name, lambda learner, _: SweepDialog(workbench, method, learner, parent).open())
