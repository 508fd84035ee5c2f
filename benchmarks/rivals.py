"""Training time and error beside metric-learn, which needs an environment of its own.

python -m venv peer && peer/bin/pip install metric-learn 'scikit-learn<1.6'
METRICSTUDIO_DATA=FOLDER python -m benchmarks.rivals peer/bin/python [wine] [letter] [TABLE]...

TABLE is the path of any labelled table of numbers. Ours get the raw rows, and their time includes choosing the
scaling. metric-learn gets the rows with that scaling already done.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedShuffleSplit

from benchmarks.common import Split, data_folder, letter, print_table, timed
from metricstudio import ITML, KISSME, LMNN, ExactIndex, load_dataset

SMALL = 1000  # rows; up to here there are 20 splits, and metric-learn's LMNN also runs its default 1,000 iterations


def mistakes(split: Split, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    _, rows = ExactIndex().fit(train).kneighbors(test, 1)
    return split.train_labels[rows[:, 0]] != split.test_labels


def error(split: Split, train: np.ndarray, test: np.ndarray) -> float:
    return float(mistakes(split, train, test).mean())


def splits_of(name: str) -> list[Split]:
    if name == "letter":
        return [letter()]
    dataset = load_dataset(data_folder() / "uci" / "wine.data" if name == "wine" else name)
    X, y = np.asarray(dataset.values, float), dataset.labels
    draws = StratifiedShuffleSplit(
        20 if len(X) <= SMALL else 3, train_size=150 if name == "wine" else 0.7, random_state=0
    )
    return [Split(X[train], y[train], X[test], y[test]) for train, test in draws.split(X, y)]


def ours(kind: Any, splits: list[Split]) -> tuple[float, np.ndarray, list[Split]]:
    """The mean seconds, the mistakes on each split, and the splits as the method scaled them."""
    seconds, wrong, scaled = [], [], []
    for split in splits:
        spent, metric = timed(partial(kind().fit, split.train, split.train_labels), 1, warm_up=not seconds)
        seconds.append(spent)
        wrong.append(mistakes(split, metric.transform(split.train), metric.transform(split.test)))
        scaled.append(split._replace(train=metric.feature_map_(split.train), test=metric.feature_map_(split.test)))
    return float(np.mean(seconds)), np.array(wrong), scaled


def peer(python: str, name: str, splits: list[Split]) -> tuple[float, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "data.npz"), Path(folder, "fit.npz")
        np.savez(
            source, X=np.array([split.train for split in splits], float), y=[split.train_labels for split in splits]
        )
        script = Path(__file__).with_name("metric_learn_fit.py")
        subprocess.run([python, "-W", "ignore", script, name, source, target], check=True)
        with np.load(target) as fit:
            maps = zip(splits, fit["components"], strict=True)
            wrong = [mistakes(split, split.train @ linear.T, split.test @ linear.T) for split, linear in maps]
            return float(fit["seconds"].mean()), np.array(wrong)


def table(python: str, name: str) -> None:
    splits = splits_of(name)
    fits = {kind: ours(kind, splits) for kind in (LMNN, ITML, KISSME)}
    duels = [("LMNN, 100 iterations", [LMNN, KISSME]), ("ITML", [ITML])]
    if len(splits[0].train) <= SMALL:
        duels.insert(1, ("LMNN", [LMNN]))
    rows = []
    for rival, kinds in duels:
        theirs, their_wrong = peer(python, rival, fits[kinds[0]][2])
        print(f"metric-learn {rival}: {theirs:.2f} s, {their_wrong.mean():.2%}", file=sys.stderr)  # it can take minutes
        rows.append([f"metric-learn {rival}", f"{theirs:.3f}", "", f"{100 * their_wrong.mean():.2f}", ""])
        for kind in kinds:
            seconds, wrong, _ = fits[kind]
            gaps = 100 * (wrong.astype(float) - their_wrong)
            gaps = gaps.mean(1) if len(splits) > 3 else gaps.ravel()  # paired by split if many, else by test row
            gap = f"{gaps.mean():+.2f} ± {gaps.std(ddof=1) / np.sqrt(len(gaps)):.2f}"
            rows.append([kind.__name__, f"{seconds:.3f}", f"{theirs / seconds:.1f}x", f"{100 * wrong.mean():.2f}", gap])
    header = ["Method", "Fit, s", "Faster", "1-NN error %", "Difference ± standard error"]
    print_table(f"{Path(name).name}, splits: {len(splits)}", header, rows)


if __name__ == "__main__":
    for data in sys.argv[2:] or ["wine", "letter"]:
        table(sys.argv[1], data)
