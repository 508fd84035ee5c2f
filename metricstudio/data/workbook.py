"""Excel and OpenDocument workbooks."""

import io
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from metricstudio.core import progress
from metricstudio.core.errors import InputError
from metricstudio.data.layout import find_layout
from metricstudio.data.limits import check_table
from metricstudio.data.options import ImportOptions
from metricstudio.data.questions import Question
from metricstudio.data.table import Table, find_name, listed

_HEAD_ROWS = 200
_BYTES_PER_CELL = 100  # each cell becomes a Python object on the way


def sheet_names(book: CalamineWorkbook) -> tuple[str, ...]:
    return tuple(sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)


def read_workbook(path: Path, data: bytes, options: ImportOptions) -> Table:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheet = _choose_sheet(path.name, book, options.sheet, merged=b"opendocument" not in data[:100])
    name = f"Sheet {sheet.name} of {path.name}"
    last_row, last_column = sheet.end or (0, 0)
    check_table(name, last_row + 1, last_column + 1, _BYTES_PER_CELL)
    grid = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in _merged_ranges(sheet):  # one label written across the rows of its class
        for row in grid[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = grid[top][left]
    progress.report(0.7)
    skip = 0 if isinstance(options.skip_lines, str) else options.skip_lines
    margin = (sheet.start or (0, 0))[1]
    rows = {number: row[margin:] for number, row in enumerate(grid, 1) if number > skip and row.count("") < len(row)}
    if not rows:
        raise InputError(f"{name} is empty.")
    layout = find_layout(name, [list(map(_text, row)) for row in islice(rows.values(), _HEAD_ROWS)], options)
    numbers = list(rows)[layout.start :]
    if not numbers:
        raise InputError(f"{name} has a header but no rows.")
    width, body = len(layout.names), [rows[number] for number in numbers]
    columns = [_series(str(at), [row[at] for row in body]) for at in range(width)]
    table = Table(path, layout.names, columns, np.array(numbers), layout.named, notes=[*layout.notes])
    if any(row[width:].count("") < len(row) - width for row in body):
        table.notes.append("Left out some cells to the right of the table.")
    table.sheets = sheet_names(book)
    if len(table.sheets) > 1 and not options.sheet:
        table.notes.append(f"Read the sheet {sheet.name}.")
    header = "yes" if layout.named else "no"
    table.resolved = {"sheet": sheet.name, "header": header, "skip_lines": list(rows)[layout.first] - 1}
    return table


def _choose_sheet(name: str, book: CalamineWorkbook, wanted: str | None, merged: bool) -> CalamineSheet:
    names = sheet_names(book)
    if wanted:
        found = find_name(names, wanted)
        if found is None:
            raise Question(f"{name} has no sheet {wanted!r}. Its sheets are {listed(names, 12)}.", "sheet", names)
        return book.get_sheet_by_name(names[found], load_merged_cells=merged)
    hidden = {sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    sheets = []
    for title in [title for title in names if title not in hidden] or names:
        progress.checkpoint()
        sheets.append(book.get_sheet_by_name(title, load_merged_cells=merged))
    largest = max(sheet.height * sheet.width for sheet in sheets)
    # Notes and legends are far smaller than the data they describe.
    tables = [sheet for sheet in sheets if 10 * sheet.height * sheet.width >= largest]
    if len(tables) > 1 and largest:
        titles = [sheet.name for sheet in tables]
        raise Question(f"{name} has tables on the sheets {listed(titles)}. Choose one (--sheet).", "sheet", titles)
    return tables[0]


def _merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        return []


def _text(cell: Any) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()


def _series(name: str, cells: list[Any]) -> pl.Series:
    progress.checkpoint()
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pl.Series(name, [None if cell == "" else float(cell) for cell in cells], pl.Float64)
    return pl.Series(name, [_text(cell) or None for cell in cells], pl.String)
