"""Vectors that were computed elsewhere, to be judged like any method."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from metricstudio.core.errors import InputError
from metricstudio.data.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Embedding:
    """One vector for each row of a data set, in its order. It stands in for the encoder."""

    name: str
    vectors: np.ndarray
    learned: bool = False  # fitted on one split's labels, so it cannot be judged on another
    understudy: "Embedding | None" = None  # the vectors to set a threshold with, if not these

    names_: ClassVar = None
    image_shape_: ClassVar = None

    def __post_init__(self) -> None:
        vectors = np.asarray(self.vectors)
        if vectors.ndim != 2 or not vectors.size or vectors.dtype.kind not in "fiub" or not np.isfinite(vectors).all():
            raise InputError(f"{self.name} must be a matrix of finite numbers, with one row for each sample.")
        object.__setattr__(self, "vectors", vectors.astype(np.result_type(vectors.dtype, np.float32), copy=False))

    @classmethod
    def read(cls, path: Path, dataset: Dataset) -> "Embedding":
        """From any table or array file. Rows are matched by id if both sides have ids, and else by order."""
        from metricstudio.data.load import load_dataset

        table = load_dataset(path, label="none")
        numeric = [place for place, column in enumerate(table.columns) if column.categories is None]
        if table.values is None or not numeric:
            raise InputError(f"{path.name} holds no columns of numbers.")
        vectors = table.values[:, numeric]
        if table.ids is not None and dataset.ids is not None and table.ids.dtype.kind == dataset.ids.dtype.kind != "i":
            places = {table.id_of(row): row for row in range(len(table))}
            wanted = [dataset.id_of(row) for row in range(len(dataset))]
            if absent := [name for name in wanted if name not in places]:
                raise InputError(f"{path.name} has no row with the id {absent[0]!r}; {len(absent):,} ids are missing.")
            vectors = vectors[[places[name] for name in wanted]]
        embedding = cls(path.stem, vectors)
        embedding.transform(dataset, np.arange(1))
        return embedding

    def transform(self, dataset: Dataset, rows: np.ndarray) -> np.ndarray:
        if len(dataset) != len(self.vectors):
            raise InputError(f"{self.name} has {len(self.vectors):,} rows, but {dataset.name} has {len(dataset):,}.")
        return self.vectors[rows]
