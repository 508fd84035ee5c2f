"""What a data set holds, in figures."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from metricstudio.core.parallel import map_blocks
from metricstudio.data.dataset import UNLABELLED, Dataset, Part, Skipped
from metricstudio.data.duplicates import find_duplicates

_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Summary:
    """With a separate test file, the counts describe the main data alone."""

    name: str
    kind: str  # "table" or "images"
    samples: int
    features: int | None  # columns before categories are encoded; None for images
    label: str | None
    classes: dict[str, int]
    skipped: tuple[Skipped, ...]
    unlabelled: int
    missing: dict[str, int]  # by column, where there are any
    constant: tuple[str, ...]
    categorical: tuple[str, ...]
    duplicates: int  # rows that repeat an earlier row's features, or an earlier file's bytes
    parts: dict[str, int]  # sizes of the user's own split
    pairs: int | None
    test_samples: int | None
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. `test_samples` and `pairs` appear only where they apply."""
        fields = {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(self).items()}
        return {key: value for key, value in fields.items() if value or key not in ("test_samples", "pairs")}


def summarise(dataset: Dataset) -> Summary:
    """Reads every value, so the window calls it from a worker."""
    count = len(dataset) - dataset.test_rows
    labels = dataset.labels[:count]
    sizes = np.bincount(labels[labels != UNLABELLED], minlength=len(dataset.classes))
    names = [column.name for column in dataset.columns]
    missing, constant = (np.zeros(0),) * 2 if dataset.values is None else _survey(dataset.values[:count])
    parts = [] if dataset.parts is None else np.bincount(dataset.parts).tolist()
    return Summary(
        name=dataset.name,
        kind="images" if dataset.values is None else "table",
        samples=count,
        features=None if dataset.values is None else len(names),
        label=dataset.label_name,
        classes={name: int(size) for name, size in zip(dataset.classes, sizes, strict=True) if size},
        skipped=dataset.skipped,
        unlabelled=count - int(sizes.sum()),
        missing={names[column]: int(missing[column]) for column in np.flatnonzero(missing)},
        constant=tuple(names[column] for column in np.flatnonzero(constant)),
        categorical=tuple(column.name for column in dataset.columns if column.categories is not None),
        duplicates=count - len(np.unique(find_duplicates(dataset)[:count])),
        parts={Part(part).name.lower(): size for part, size in enumerate(parts) if size},
        pairs=None if dataset.pairs is None else len(dataset.pairs.similar),
        test_samples=dataset.test_rows or None,
        notes=dataset.notes,
    )


def _survey(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The missing cells of each column, and whether it is constant."""

    def scan(rows: slice) -> tuple[np.ndarray, ...]:
        block = values[rows]
        return np.isnan(block).sum(axis=0), np.fmin.reduce(block), np.fmax.reduce(block)

    size = max(1, _BLOCK_CELLS // values.shape[1])
    gaps, lows, highs = zip(*map_blocks(scan, len(values), size, report=True), strict=True)
    return np.sum(gaps, axis=0), ~(np.fmin.reduce(lows) < np.fmax.reduce(highs))
