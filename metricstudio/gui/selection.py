"""What all the views point at. Rows are those of the data set, so they mean the same in every run and split."""

from dataclasses import dataclass

import numpy as np

from metricstudio.experiment.spec import MethodSpec


@dataclass(frozen=True, eq=False)
class Group:
    """Rows that were picked in one view, to be looked at in the others."""

    title: str
    rows: np.ndarray
    splits: np.ndarray | None = None  # the split that each row was picked on, where that matters


@dataclass(frozen=True)
class Selection:
    split: int = 0
    row: int | None = None
    method: MethodSpec | None = None
    group: Group | None = None
