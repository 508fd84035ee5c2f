"""Sets the same-or-different threshold on validation pairs that the model behind it has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from metricstudio.core import progress
from metricstudio.data.dataset import Dataset
from metricstudio.evaluation.split import Pairs, Split
from metricstudio.evaluation.verification import best_threshold
from metricstudio.experiment.fitted import embed, fit_learner
from metricstudio.experiment.vectors import Vectors, pair_distances

_SCALE_PAIRS = 1_000


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """The learner refitted without the validation rows, whose distances then look like those of unseen items."""

    split: Split
    vectors: Vectors

    @classmethod
    def of(cls, learner: Any, features: Vectors, dataset: Dataset, split: Split | None) -> "Rehearsal | None":
        if split is None:
            return None
        understudy = clone(learner).set_params(**getattr(learner, "chosen_", {}))
        with progress.intercepted(None):
            fit_learner(understudy, features.of(split.train), dataset, split)
        rows = np.union1d(split.train, split.pairs.rows)
        return cls(split, Vectors(rows, embed(understudy, features.of(rows))))

    def threshold(self, index: Any, training: Vectors) -> float:
        """The best threshold on the validation pairs, carried over to the scale of `index` and `training`."""
        split, vectors = self.split, self.vectors
        stand_in = clone(index).fit(vectors.of(split.train))
        distances = pair_distances(stand_in, vectors, vectors, split.pairs)
        threshold = best_threshold(distances, split.pairs.similar, balanced=len(split.queries) > 0)
        # Both models were fitted on these rows, so neither is flattered more than the other.
        rows = np.random.default_rng(0).choice(split.train, (_SCALE_PAIRS, 2))
        common = Pairs(rows, np.zeros(len(rows), bool))
        before = pair_distances(stand_in, vectors, vectors, common).mean()
        after = pair_distances(index, training, training, common).mean()
        return float(threshold * after / before) if before > 0 else threshold
