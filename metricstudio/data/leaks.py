"""Features that give the answer away: row numbers, and the label under another guise."""

import re
from collections.abc import Sequence

import numpy as np

from metricstudio.data.dataset import Column
from metricstudio.data.spelling import Coded
from metricstudio.data.table import plain

LEAST_COUNTED_ROWS = 8  # fewer consecutive numbers may be chance
COPY = "it is a copy of the label"
ONE_HOT = "the values are a one-hot copy of the label"
_PROBES = 48


def find_leaks(values: np.ndarray, columns: Sequence[Column], labels: Coded, label_name: str) -> dict[int, str]:
    """By position among the features, why each should be left out."""
    rows = np.flatnonzero(labels.codes >= 0)
    found = _row_numbers(values)
    # With few rows to a class, some column of a wide table follows the label by chance.
    evidence = 10 + np.log2(values.shape[1])
    if len(labels.names) < 2 or len(rows) - len(labels.names) < evidence:
        return found
    codes = labels.codes[rows]
    for at, column in enumerate(columns):
        if column.categories and _splits_classes(values[rows, at], codes, evidence):
            found[at] = "each value occurs in one class only, which gives the label away"
    marked: dict[int, int] = {}  # the one class that a column sets apart
    for at, of_class in _fixed_by_class(values, rows, codes, len(labels.names), evidence).items():
        _, first, counts = np.unique(of_class, return_index=True, return_counts=True)
        if len(counts) == len(labels.names):
            found[at] = COPY
        elif _named_after(columns[at].name, label_name, [labels.names[code] for code in first[counts == 1]]):
            found[at] = "the names and values follow the label"
        elif len(counts) == 2 and counts.min() == 1:
            marked[at] = first[counts.argmin()]
    # That only mammals give milk is a finding. A column for every class, or all but one, is an encoding.
    if len(set(marked.values())) >= len(labels.names) - 1:
        found |= dict.fromkeys(marked, ONE_HOT)
    return found


def _row_numbers(values: np.ndarray) -> dict[int, str]:
    if len(values) < LEAST_COUNTED_ROWS:
        return {}
    ends = (values[1] == values[0] + 1) & (values[-1] == values[0] + (len(values) - 1))
    return {
        int(at): "it numbers the rows" for at in np.flatnonzero(ends) if (values[1:, at] == values[:-1, at] + 1).all()
    }


def _fixed_by_class(
    values: np.ndarray, rows: np.ndarray, codes: np.ndarray, classes: int, evidence: float
) -> dict[int, np.ndarray]:
    """The columns that vary between classes but not within one, gaps aside, and their value in each class."""
    example = np.zeros(classes, dtype=np.int64)
    example[codes] = rows
    probes = np.linspace(0, len(rows) - 1, min(len(rows), _PROBES)).astype(int)
    differs = np.abs(values[rows[probes]] - values[example[codes[probes]]]) > 0  # a gap does not differ
    steady = np.flatnonzero(~differs.any(axis=0))
    typical = values[np.ix_(example, steady)]
    found = {}
    for at in steady[(typical != typical[0]).any(axis=0)]:
        column = values[rows, at]
        known = ~np.isnan(column)
        of_class = np.full(classes, np.nan)
        of_class[codes[known]] = column[known]
        if (
            known.sum() - classes >= evidence
            and of_class.min() < of_class.max()
            and (column == of_class[codes])[known].all()
        ):
            found[int(at)] = of_class
    return found


def _splits_classes(categories: np.ndarray, codes: np.ndarray, evidence: float) -> bool:
    """Whether the categories are subclasses, as a kind of fault is of "faulty"."""
    known = ~np.isnan(categories)
    categories, codes = categories[known].astype(np.int64), codes[known]
    class_of = np.full(categories.max(initial=0) + 1, -1)
    class_of[categories] = codes
    if not len(codes) or (class_of[categories] != codes).any():
        return False
    # By chance, each row after a category's first would be in the same class with that class's share.
    sizes = np.bincount(codes)
    repeats = sizes - np.bincount(class_of[class_of >= 0])
    return bool(-(repeats * np.log2(np.maximum(sizes, 1) / len(codes))).sum() >= 2 * evidence)


def _named_after(name: str, label_name: str, classes: Sequence[str]) -> bool:
    """As species_group and is_setosa are."""
    words = re.split(r"[\W_]+", name.casefold())
    phrases = {"".join(words[at:]) for at in range(len(words))} | {"".join(words[:at]) for at in range(1, len(words))}
    stems = [plain(stem) for stem in (label_name, *classes)]
    return any(stem in phrases for stem in stems if stem and not stem.isdecimal())
