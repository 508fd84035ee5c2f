"""Fits one of metric-learn's methods. Run by `benchmarks.rivals`, with the Python of metric-learn's environment."""

import sys
import time

import metric_learn
import numpy as np

LEARNERS = {
    "lmnn": lambda: metric_learn.LMNN(n_neighbors=3, max_iter=100, random_state=0),
    "itml": lambda: metric_learn.ITML_Supervised(random_state=0),
}

if __name__ == "__main__":
    name, source, target = sys.argv[1:]
    data, learner = np.load(source), LEARNERS[name]()
    X, y = data["X"], data["y"]
    start = time.perf_counter()
    learner.fit(X, y)
    np.savez(target, components=learner.components_, seconds=time.perf_counter() - start)
