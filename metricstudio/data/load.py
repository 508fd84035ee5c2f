"""The one entry point for reading data."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from metricstudio.core.errors import InputError
from metricstudio.data.dataset import Column, Dataset
from metricstudio.data.images import SUFFIXES


def load_dataset(
    path: str | Path, label: str | int | None = None, *, test: Any = None, pairs: Any = None, **options: Any
) -> Dataset:
    """Read a clean CSV, or a folder with a subfolder for each class."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        files = sorted(file for file in path.glob("*/*") if file.suffix.lower() in SUFFIXES)
        classes, labels = np.unique([file.parent.name for file in files], return_inverse=True)
        ids = np.array([file.relative_to(path).as_posix() for file in files])
        return Dataset(
            path.name,
            labels.astype(np.int32),
            tuple(classes.tolist()),
            "folder",
            images=tuple(files),
            ids=ids,
            source=path,
        )
    frame = pl.concat([pl.read_csv(file, infer_schema_length=None) for file in (path, test) if file])
    name = str(label or frame.columns[-1])
    classes, labels = np.unique(frame[name].cast(pl.String).to_list(), return_inverse=True)
    frame = frame.drop(name)
    extra = len(pl.read_csv(test, infer_schema=False)) if test else 0
    return Dataset(
        path.name,
        labels.astype(np.int32),
        tuple(classes.tolist()),
        name,
        frame.cast(pl.Float64).to_numpy(order="c", writable=True),
        tuple(map(Column, frame.columns)),
        source=path,
        test_rows=extra,
        parts=(np.arange(len(frame)) >= len(frame) - extra).astype(np.int8) if test else None,
    )
