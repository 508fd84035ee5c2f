"""Loads libraries and compiled kernels ahead of the first Train."""

import numpy as np


def warm_up() -> None:
    from metricstudio.evaluation.retrieval import compiled_walk
    from metricstudio.experiment import engine  # noqa: F401
    from metricstudio.experiment.registry import METHODS
    from metricstudio.learners.qcsml import QCSML
    from metricstudio.search.warmup import load_kernels

    for method in METHODS.values():
        method.load()
    compiled_walk()(np.ones((1, 1), np.uint32), np.empty((1, 3)))
    load_kernels()
    QCSML(steps=1).fit(np.eye(3), [0, 0, 1])
