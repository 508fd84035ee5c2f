"""Training time and error beside metric-learn, which needs an environment of its own.

python -m venv peer && peer/bin/pip install metric-learn 'scikit-learn<1.6'
METRICSTUDIO_DATA=FOLDER python -m benchmarks.rivals peer/bin/python
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import Split, letter, print_table, timed
from metricstudio import KISSME, ExactIndex


def error(split: Split, train: np.ndarray, test: np.ndarray) -> float:
    _, rows = ExactIndex().fit(train).kneighbors(test, 1)
    return float(np.mean(split.train_labels[rows[:, 0]] != split.test_labels))


def peer(python: str, name: str, split: Split) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "data.npz"), Path(folder, "fit.npz")
        np.savez(source, X=split.train.astype(float), y=split.train_labels)
        script = Path(__file__).with_name("metric_learn_fit.py")
        subprocess.run([python, "-W", "ignore", script, name, source, target], check=True)
        with np.load(target) as fit:
            linear = fit["components"].T
            return float(fit["seconds"]), error(split, split.train @ linear, split.test @ linear)


def main(python: str) -> None:
    split = letter()
    theirs, their_error = peer(python, "lmnn", split)
    ours, metric = timed(lambda: KISSME().fit(split.train, split.train_labels))
    our_error = error(split, metric.transform(split.train), metric.transform(split.test))
    rows = [
        ["metric-learn LMNN, 100 iterations", f"{theirs:.2f}", "", f"{100 * their_error:.2f}"],
        ["KISSME, self-tuned", f"{ours:.2f}", f"{theirs / ours:.0f}x", f"{100 * our_error:.2f}"],
    ]
    print_table("LETTER", ["Method", "Fit, s", "Faster", "1-NN error %"], rows)


if __name__ == "__main__":
    main(sys.argv[1])
