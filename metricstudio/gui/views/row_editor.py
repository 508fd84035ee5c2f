"""A line for typing a table row."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QLineEdit

from metricstudio.core.errors import InputError
from metricstudio.data.dataset import Dataset
from metricstudio.experiment.asking import join_cells, split_cells, typed_row
from metricstudio.gui.widgets import ElidedLabel, button, column, on_key, row, styled


class RowEditor(QFrame):
    """Says which column the cursor is in, or what is wrong with the row."""

    def __init__(self, ask: Callable[[Dataset], None], leave: Callable[[], None]) -> None:
        super().__init__()
        self.ask = ask
        self.like: Dataset | None = None
        self.line = QLineEdit(maxLength=2**30)
        self.line.setAccessibleName("The values of a new row")
        self.hint = ElidedLabel("small")
        self.find_button = button("Find neighbours", self.submit, role="link")
        self.line.returnPressed.connect(self.submit)
        self.line.cursorPositionChanged.connect(self._name_column)
        on_key("Esc", self.line, leave)
        self.setLayout(
            column(row(self.line, self.find_button, spacing=10), self.hint, spacing=2, margins=(14, 0, 14, 6))
        )
        self.hide()

    def start(self, like: Dataset, cells: list[str]) -> None:
        self.like = like
        self.line.setText(join_cells(cells))
        self.line.setCursorPosition(0)
        self._name_column()
        self.show()
        self.line.setFocus()

    def _name_column(self) -> None:
        assert self.like is not None
        columns, place = self.like.columns, len(split_cells(self.line.text()[: self.line.cursorPosition()]))
        where = f"Column {place:,} of {len(columns):,}: {columns[place - 1].name}. " if place <= len(columns) else ""
        styled(self.hint, "small").setText(f"{where}Change values or paste a row, then press Enter.")
        styled(self.line, "")

    def submit(self) -> None:
        assert self.like is not None
        try:
            self.ask(typed_row(self.line.text(), self.like))
        except InputError as error:
            styled(self.hint, "error").setText(str(error))
            styled(self.line, "wrong")
