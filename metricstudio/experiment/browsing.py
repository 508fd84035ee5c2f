"""Finding the queries worth looking at, over all the splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metricstudio.data.dataset import Dataset
from metricstudio.evaluation.split import Split
from metricstudio.experiment.result import Confusion, Run


@dataclass(frozen=True, eq=False)
class Queries:
    """Every split's queries, one split after another. The masks returned follow that order."""

    dataset: Dataset
    splits: tuple[Split, ...]

    @cached_property
    def rows(self) -> np.ndarray:
        return np.concatenate([split.queries for split in self.splits])

    @cached_property
    def split_numbers(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.splits)), [len(split.queries) for split in self.splits])

    @cached_property
    def labels(self) -> np.ndarray:
        return self.dataset.labels[self.rows]

    def place(self, position: int) -> tuple[int, int]:
        """The number of a query's split, and its place among that split's queries."""
        split = self.split_numbers[position]
        return int(split), position - int(np.searchsorted(self.split_numbers, split))

    def position(self, row: int, split: int) -> int | None:
        """Where a row is a query: on `split` if it is there, else on the first split that has it."""
        found = np.flatnonzero(self.rows == row)
        return int(found[np.argmax(self.split_numbers[found] == split)]) if len(found) else None

    def predicted(self, run: Run) -> np.ndarray:
        return np.concatenate([fold.predicted for fold in run.folds])

    def wrong(self, *runs: Run) -> np.ndarray:
        """Queries that any of the runs gets wrong."""
        return np.any([self.predicted(run) != self.labels for run in runs], axis=0)

    def disputed(self, *runs: Run) -> np.ndarray:
        first = self.predicted(runs[0])
        return np.any([self.predicted(run) != first for run in runs], axis=0)

    def fixed(self, by: Run, against: Run) -> np.ndarray:
        """Wrong under `against` and right under `by`. With the two swapped: those that `by` breaks."""
        return self.wrong(against) & ~self.wrong(by)

    def taken_for(self, run: Run, true: int, predicted: int) -> np.ndarray:
        """One cell of the run's confusion matrix."""
        return (self.labels == true) & (self.predicted(run) == predicted)

    def matching(self, text: str, rows: np.ndarray) -> np.ndarray:
        """Which of `rows` have `text` as their id or class or, if none has, within these. Case is ignored."""
        text, (ids, classes), labels = text.strip().casefold(), self._names, self.dataset.labels[rows]
        exact = (ids == text)[rows] | (classes == text)[labels]
        if exact.any():
            return exact
        return (np.char.find(ids, text) >= 0)[rows] | (np.char.find(classes, text) >= 0)[labels]

    @cached_property
    def _names(self) -> tuple[np.ndarray, np.ndarray]:
        dataset = self.dataset
        ids = range(1, len(dataset) + 1) if dataset.ids is None else dataset.ids.tolist()
        return np.array([str(name).casefold() for name in ids]), np.array([name.casefold() for name in dataset.classes])


@dataclass(frozen=True, eq=False)
class ConfusedPairs:
    """The pairs of classes with the most mistakes over several runs, worst first."""

    pairs: np.ndarray  # (m, 2) the true class and the predicted one
    counts: np.ndarray  # (m, runs)
    totals: np.ndarray  # (m,) all the queries of the true class
    count: int  # of all the pairs with a mistake

    @classmethod
    def of(cls, confusions: Sequence[Confusion], most: int) -> "ConfusedPairs":
        true, predicted, counts = (
            np.concatenate([getattr(each, name) for each in confusions]) for name in ("true", "predicted", "counts")
        )
        runs, wrong = (
            np.repeat(np.arange(len(confusions)), [len(each.true) for each in confusions]),
            true != predicted,
        )
        codes, place = np.unique(true[wrong].astype(np.int64) << 32 | predicted[wrong], return_inverse=True)
        table = np.zeros((len(codes), len(confusions)), np.int64)
        table[place, runs[wrong]] = counts[wrong]
        worst = np.argsort(-table.sum(axis=1), kind="stable")[:most]
        pairs = np.column_stack([codes[worst] >> 32, codes[worst] & 0xFFFFFFFF])
        return cls(pairs, table[worst], np.bincount(true, counts * (runs == 0))[pairs[:, 0]], len(codes))


def classes_to_show(confusions: Sequence[Confusion], most: int) -> tuple[np.ndarray, int]:
    """The classes that occur, and their number. Of more than `most`, those of the most confused pairs, worst first."""
    present = np.unique(np.concatenate([labels for each in confusions for labels in (each.true, each.predicted)]))
    if len(present) <= most:
        return present, len(present)
    ranked = [*ConfusedPairs.of(confusions, most * most).pairs.ravel(), *present[:most]]
    return np.array(list(dict.fromkeys(ranked))[:most]), len(present)
