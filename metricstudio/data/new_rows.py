"""New data for a trained model, in whatever form a Python program holds it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from metricstudio.core.errors import InputError
from metricstudio.data.dataset import UNLABELLED, Column, Dataset
from metricstudio.data.options import split_list


def new_rows(data: Any, columns: tuple[Column, ...], label_name: str | None = None, **options: Any) -> Dataset:
    """`data` with exactly these `columns`, or as images if there are none. `options` apply to a file."""
    if isinstance(data, str | Path):
        from metricstudio.data.load import load_dataset

        data = load_dataset(data, like=columns, **{"label": label_name if columns else None} | options)
    if not columns:
        return _images(data)
    if isinstance(data, Dataset):
        return _realigned(data, columns)
    named = _by_name(data, columns)
    values = _values(named, columns, options.get("missing"))
    cells = named[label_name] if label_name in named else [None] * len(values)
    classes: dict[str, int] = {}
    labels = [UNLABELLED if _is_gap(cell) else classes.setdefault(_text(cell), len(classes)) for cell in cells]
    return Dataset("The new data", np.array(labels, np.int32), tuple(classes), label_name, values, columns)


def _images(data: Any) -> Dataset:
    if isinstance(data, Dataset) and data.images is not None:
        return data
    if not isinstance(data, list | tuple) or not data or not all(isinstance(item, str | Path) for item in data):
        raise InputError("This model takes images: give an image file, a list of them or a folder.")
    paths = tuple(map(Path, data))
    names = np.array([path.name for path in paths])
    return Dataset("The new images", np.full(len(paths), UNLABELLED, np.int32), (), images=paths, ids=names)


def _realigned(dataset: Dataset, columns: tuple[Column, ...]) -> Dataset:
    if dataset.values is None:
        raise InputError("This model takes table rows, not images.")
    if dataset.columns == columns:
        return dataset
    named = {}
    for column, values in zip(dataset.columns, dataset.values.T, strict=True):
        if column.categories is not None:
            values = np.array([*column.categories, None], object)[np.nan_to_num(values, nan=-1).astype(int)]
        named[column.name] = values
    values = _values(named, columns)
    return Dataset(dataset.name, dataset.labels, dataset.classes, dataset.label_name, values, columns, ids=dataset.ids)


def _by_name(data: Any, columns: tuple[Column, ...]) -> Mapping[Any, Any]:
    if hasattr(data, "columns"):  # a pandas or polars frame
        return {str(name): np.asarray(data[name]) for name in data.columns}
    if hasattr(data, "keys"):  # one row, such as a pandas Series, or whole columns
        return {str(name): np.atleast_1d(cells) for name, cells in data.items()}
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        return {name: [row.get(name) for row in data] for name in dict.fromkeys(key for row in data for key in row)}
    array = np.atleast_2d(data if isinstance(data, np.ndarray) else np.array(data, object))
    array = array.reshape(len(array), -1) if len(array) else array
    if array.shape[1] != len(columns):
        raise InputError(f"The model takes rows of {len(columns):,} values, not {array.shape[1]:,}.")
    return dict(zip((column.name for column in columns), array.T, strict=True))


def _values(named: Mapping[Any, Any], columns: tuple[Column, ...], missing: str | None = None) -> np.ndarray:
    if absent := [column.name for column in columns if column.name not in named]:
        more = f" and {len(absent) - 1:,} more" if len(absent) > 1 else ""
        raise InputError(f"The new data lacks the column {absent[0]!r}{more}.")
    lengths = {len(named[column.name]) for column in columns}
    if len(lengths) > 1 or 0 in lengths:
        raise InputError("The new data needs at least one row, and as many values in every column.")
    gaps = {_key(word) for word in split_list(missing)}
    return np.column_stack([_column(named[column.name], column, gaps) for column in columns])


def _column(cells: Any, column: Column, gaps: set[object]) -> np.ndarray:
    """An unseen category becomes a missing value, which sets no indicator."""
    if gaps or column.categories is not None or not (isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf"):
        cells = [np.nan if _is_gap(cell) or _key(cell) in gaps else cell for cell in cells]
    if column.categories is not None:
        exact = {name: code for code, name in enumerate(column.categories)}
        loose = {_key(name): code for name, code in exact.items()}
        return np.array([exact.get(_text(cell), loose.get(_key(cell), np.nan)) for cell in cells], float)
    try:
        numbers = np.asarray(cells, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The column {column.name!r} takes numbers: {error}.") from None
    if np.isinf(numbers).any():
        raise InputError(f"The column {column.name!r} has an infinite value in row {np.isinf(numbers).argmax() + 1}.")
    return numbers


def _key(cell: object) -> object:
    """What survives a data frame's reading of a cell: `01` becomes 1, and `TRUE` becomes True."""
    try:
        return float(str(cell))
    except ValueError:
        return str(cell).strip().casefold()


def _is_gap(cell: object) -> bool:
    return cell is None or str(cell).strip() in ("", "nan", "<NA>")


def _text(cell: object) -> str:
    """A frame with gaps holds its whole numbers as floats."""
    return str(int(cell)) if isinstance(cell, float | np.floating) and float(cell).is_integer() else str(cell).strip()
