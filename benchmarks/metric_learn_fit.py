"""Fits one of metric-learn's methods. Run by `benchmarks.rivals`, with the Python of metric-learn's environment."""

import sys
import time

import metric_learn
import numpy as np

LEARNERS = {
    "LMNN, 100 iterations": lambda: metric_learn.LMNN(n_neighbors=3, max_iter=100, random_state=0),
    "LMNN": lambda: metric_learn.LMNN(n_neighbors=3, random_state=0),
    "ITML": lambda: metric_learn.ITML_Supervised(random_state=0),
}

if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    data, components, seconds = np.load(source), [], []
    for X, y in zip(data["X"], data["y"], strict=True):  # one training set after another
        start = time.perf_counter()
        components.append(LEARNERS[name]().fit(X, y).components_)
        seconds.append(time.perf_counter() - start)
    np.savez(target, components=components, seconds=seconds)
