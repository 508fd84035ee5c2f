"""The sidebar's account of the open data."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QFrame

from metricstudio.data.summary import Summary
from metricstudio.gui import theme
from metricstudio.gui.painting import draw_box
from metricstudio.gui.session import Source, Topic
from metricstudio.gui.text import counted, first_few, tip
from metricstudio.gui.widgets import (
    SECTION,
    STRETCH,
    ElidedLabel,
    Painted,
    button,
    column,
    frame,
    label,
    row,
    say,
    styled,
)
from metricstudio.gui.workbench import Workbench

_MOST_BARS = 64


class ClassBars(Painted):
    """A bar for each class. Where there are too many, they are sorted by size and sampled evenly."""

    def __init__(self) -> None:
        super().__init__()
        self.bars: list[tuple[str, int]] = []
        self.setFixedHeight(24)
        self.setAccessibleName("Class sizes")

    def set_classes(self, classes: dict[str, int]) -> None:
        self.bars = list(classes.items())
        if len(self.bars) > _MOST_BARS:
            ranked = sorted(self.bars, key=lambda bar: -bar[1])
            self.bars = [ranked[place * (len(ranked) - 1) // (_MOST_BARS - 1)] for place in range(_MOST_BARS)]
        self.setVisible(bool(self.bars))
        self.update()

    def paint(self, painter: QPainter, box: QRectF) -> None:
        step, largest = box.width() / len(self.bars), max(size for _, size in self.bars)
        for place, (_, size) in enumerate(self.bars):
            height = max(2.0, box.height() * size / largest)
            bar = QRectF(place * step, box.height() - height, step - min(3, step / 4), height)
            draw_box(painter, bar, theme.faded(theme.current().accent_text, 0.5), radius=min(2, step / 4))

    def tip_at(self, point: QPointF) -> str:
        name, size = self.bars[min(int(point.x() / self.width() * len(self.bars)), len(self.bars) - 1)]
        return tip(f"{name}: {counted(size, 'sample')}")


def findings(summary: Summary) -> list[tuple[str, list[str]]]:
    """What a user should know before training: a short phrase, and the details behind it."""
    found = [
        (
            len(summary.skipped),
            f"{len(summary.skipped):,} skipped",
            [f"{s.item}: {s.reason}" for s in summary.skipped],
        ),
        (summary.unlabelled, f"{summary.unlabelled:,} unlabelled", []),
        (
            len(summary.missing),
            counted(sum(summary.missing.values()), "missing value"),
            [f"{name}: {count:,}" for name, count in summary.missing.items()],
        ),
        (len(summary.constant), counted(len(summary.constant), "constant column"), list(summary.constant)),
        (summary.duplicates, counted(summary.duplicates, "exact duplicate"), []),
    ]
    return [(phrase, details) for count, phrase, details in found if count]


class DataPanel(QFrame):
    def __init__(
        self,
        workbench: Workbench,
        show_preview: Callable[[Source], None],
        choose_companion: Callable[[str], None],
    ) -> None:
        super().__init__()
        self.workbench = workbench
        self.session = session = workbench.session
        self.options_button = button(
            "Import options…",
            lambda: session.source and show_preview(session.source),
            role="link",
            help="See how the data was read, and change it (Ctrl+I).",
        )
        self.name = ElidedLabel("title")
        self.shape = label(role="small", wrap=True)
        self.bars = ClassBars()
        self.findings = label(role="warning", wrap=True)
        self.notes = label(role="small", wrap=True)
        self.details = button(
            "", self._refresh_notes, role="fold", help="What was guessed, mended or left out."
        )
        self.details.setCheckable(True)
        self.add_test = button(
            "Add test data…", partial(choose_companion, "test"), role="link", help="Test on separate data."
        )
        self.add_pairs = button(
            "Add pair list…",
            partial(choose_companion, "pairs"),
            role="link",
            help="Train and test on given same/different pairs.",
        )
        self.companion = ElidedLabel("small")
        self.drop_companion = button(
            "", self._drop_companion, role="icon", icon="close", help="Stop using it."
        )
        self._adding = frame(row(self.add_test, self.add_pairs, STRETCH, spacing=14))
        self._added = frame(row(self.companion, self.drop_companion))
        self.setLayout(
            column(
                row(label("DATA", "heading"), STRETCH, self.options_button),
                self.name,
                self.shape,
                self.bars,
                self.findings,
                row(self.details, STRETCH),
                self.notes,
                self._adding,
                self._added,
                spacing=4,
                margins=SECTION,
            )
        )
        styled(self, "section")
        session.watch(Topic.DATA, self._refresh)

    def _drop_companion(self) -> None:
        if self.session.source:
            self.workbench.load(self.session.source.with_companion("test", None))

    def _refresh(self) -> None:
        summary, source = self.session.summary, self.session.source
        assert summary and source
        self.name.setText(summary.name)
        self.name.setToolTip(tip(str(source.path)))
        facts = [counted(summary.samples, "image" if summary.features is None else "row")]
        if summary.features is not None:
            facts.append(counted(summary.features, "feature"))
        facts.append(counted(len(summary.classes), "class", "classes"))
        labelled = f"\nLabel: {summary.label}" if summary.label and summary.features is not None else ""
        self.shape.setText(" · ".join(facts) + labelled)
        self.bars.set_classes(summary.classes)
        say(self.findings, " · ".join(phrase for phrase, _ in findings(summary)))
        if source.test:
            self.companion.setText(f"Test: {source.test.name} ({summary.test_samples or 0:,})")
        elif source.pairs:
            self.companion.setText(f"Pairs: {source.pairs.name} ({summary.pairs or 0:,})")
        self._added.setVisible(bool(source.test or source.pairs))
        self._adding.setVisible(not (source.test or source.pairs))
        self.details.setChecked(False)
        self._refresh_notes()

    def _refresh_notes(self) -> None:
        assert self.session.summary
        notes = list(self.session.summary.notes)
        for phrase, details in findings(self.session.summary):
            if details:
                notes.append(f"{phrase}: " + "; ".join(first_few(details)))
        self.details.setText(counted(len(notes), "note"))
        self.details.setIcon(theme.icon("down" if self.details.isChecked() else "right"))
        self.details.setVisible(bool(notes))
        say(self.notes, "\n\n".join(notes) if self.details.isChecked() else "")
