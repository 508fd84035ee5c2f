"""Rebuilds the tables of the two papers and prints our figures beside theirs.

METRICSTUDIO_DATA=FOLDER python -m benchmarks.papers [uci] [letter] [mnist] [viper]
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.common import data_folder, print_table
from metricstudio import KISSME, ExactIndex, compare, load_dataset
from metricstudio.experiment.figures import format_seconds
from metricstudio.experiment.result import Run

UCI_TRAINING_ROWS = {"iris": 120, "wine": 150, "ionosphere": 200}
# Published errors in percent, in the order of the data sets above.
UCI_ROWS = {
    "euclidean": (4.00, 4.5, 14.86),
    "invcov": (8.67, 43.82, 17.71),
    "qcsml:init=random": (4.34, 5.81, 13.49),
    "qcsml:init=kmeans": (1.04, 0, 7.99),
    "qcsml": (2.22, 0, 6.93),
    "qcsml:kernel=rbf": None,
    "kissme": None,
}
# Published 1-NN errors on LETTER and MNIST.
HASHING_ROWS = {
    "euclidean": (4.30, 2.92),
    "kissme": (2.83, 2.66),
    "kissme:hash=hyperplanes": (2.85, 2.78),
    "kissme:hash=eigen": (3.25, 2.77),
    "kissme:hash=itq": None,
    "kissme:hash=hyperplanes,rerank=false": None,
    "qcsml": None,
}


def cells(run: Run, published: tuple[float, ...] | None, column: int) -> list[str]:
    theirs = "" if published is None else f"{published[column]:.2f}"
    if run.failure:
        return [theirs, run.failure, ""]
    return [theirs, f"{100 * run.metrics['error']:.2f}", format_seconds(run.seconds["fit"])]


def uci() -> None:
    rows = [[f"`{method}`"] for method in UCI_ROWS]
    for column, (name, size) in enumerate(UCI_TRAINING_ROWS.items()):
        dataset = load_dataset(data_folder() / "uci" / f"{name}.data")
        result = compare(dataset, list(UCI_ROWS), train_size=size, repeats=50, k=3)
        for row, run, published in zip(rows, result.runs, UCI_ROWS.values(), strict=True):
            row += cells(run, published, column)
    header = [title for name in UCI_TRAINING_ROWS for title in (f"{name.title()}: paper", "Ours", "Fit")]
    print_table("3-NN error in percent, mean of 50 splits", ["Method", *header], rows)


def hashing(name: str) -> None:
    if name == "mnist":
        dataset = load_dataset(data_folder() / "mnist")
    else:
        dataset = load_dataset(data_folder() / "uci" / "letter-recognition.data")
        dataset = replace(dataset, parts=(np.arange(len(dataset)) >= 16_000).astype(np.int8))
    runs = compare(dataset, list(HASHING_ROWS)).runs
    rows = [
        [f"`{method}`", *cells(run, published, int(name == "mnist"))]
        for (method, published), run in zip(HASHING_ROWS.items(), runs, strict=True)
    ]
    print_table(f"{name.upper()}: 1-NN error in percent", ["Method", "Paper", "Ours", "Fit"], rows)


def viper() -> None:
    data = np.load(data_folder() / "viper" / "features.npz")
    first, second, ranks = data["view_a"], data["view_b"], [1, 5, 10, 20, 25, 50]
    found = []
    for train, test, negative in zip(data["train"], data["test"], data["negative"], strict=True):
        people, order = np.arange(len(train)), np.argsort(train)
        strangers = order[np.searchsorted(train, negative, sorter=order)]
        pairs = np.column_stack([np.tile(people, 2), len(train) + np.concatenate([people, strangers])])
        metric = KISSME().fit_pairs(
            np.vstack([first[train], second[train]]), pairs, np.arange(len(pairs)) < len(train)
        )
        _, rows = (
            ExactIndex()
            .fit(metric.transform(second[test]))
            .kneighbors(metric.transform(first[test]), ranks[-1])
        )
        hits = np.cumsum(rows == np.arange(len(test))[:, None], axis=1)
        found.append(hits[:, np.subtract(ranks, 1)].mean(axis=0))
    rows = [
        ["Published", "26.90", "60.13", "75.32", "87.82", "90.82", "97.15"],
        ["`KISSME().fit_pairs`", *(f"{100 * share:.2f}" for share in np.median(found, axis=0))],
    ]
    print_table(
        "VIPeR: matches found by each rank, in percent; median of 100 splits", ["", *map(str, ranks)], rows
    )


TABLES = {"uci": uci, "letter": lambda: hashing("letter"), "mnist": lambda: hashing("mnist"), "viper": viper}

if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
