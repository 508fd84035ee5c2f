"""Rebuilds the tables of the two papers and prints our figures beside theirs.

METRICSTUDIO_DATA=FOLDER python -m benchmarks.papers [uci] [letter] [mnist] [viper] [csml]
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.common import data_folder, letter, mnist, print_table, timed
from benchmarks.rivals import error
from metricstudio import CSML, KISSME, QCSML, ExactIndex, compare, load_dataset
from metricstudio.experiment.figures import format_seconds
from metricstudio.experiment.result import Run

UCI_TRAINING_ROWS = {"iris": 120, "wine": 150, "ionosphere": 200}
# Published errors in percent, in the order of the data sets above.
UCI_ROWS = {
    "euclidean": (4.00, 4.5, 14.86),
    "invcov": (8.67, 43.82, 17.71),
    "lmnn": (3.34, 2.25, 14.29),
    "itml": (3.00, 3.94, 17.14),
    "sdml:prior=identity": (2.00, 0.56, 13.71),
    "sdml:prior=invcov": (2.00, 0, 12),
    "qcsml:init=random": (4.34, 5.81, 13.49),
    "qcsml:init=kmeans": (1.04, 0, 7.99),
    "qcsml": (2.22, 0, 6.93),
    "qcsml:kernel=rbf": None,
    "kissme": None,
}
# Published errors on LETTER and MNIST. The published KLSH has 10,000 kernel samples, and ours 300.
HASHING_ROWS = {
    "euclidean": (4.30, 2.92),
    "euclidean:k=3": (4.35, 3.09),
    "lmnn:k=3": (3.54, 1.70),
    "itml": (4.75, 2.17),
    "itml:k=3": (4.68, 2.02),
    "ldml": (11.25, 4.04),
    "ldml:k=3": (10.35, 3.59),
    "kissme": (2.83, 2.66),
    "kissme:k=3": (2.73, 2.36),
    "kissme:hash=hyperplanes": (2.85, 2.78),
    "kissme:hash=eigen": (3.25, 2.77),
    "klsh": (7.38, 6.15),
    "jain": (8.55, 5.51),
    "euclidean:hash=spectral": (7.42, 4.25),
    "euclidean:hash=mdsh": (33.67, 5.27),
    "euclidean:hash=spherical,bits=256": (31.4, 3.19),
    "kissme:hash=itq": None,
    "kissme:hash=hyperplanes,rerank=false": None,
    "qcsml": None,
}
EQUAL_TERMS = {
    "scaling": "none",
    "pairs": "neighbours",
    "neighbours": 10,
    "rounds": 1,
    "init": "identity",
    "lift": 1.0,
    "n_components": 64,
    "learning_rate": 0.03,
}
TIMED_STEPS = 2048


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
    title = f"{name.upper()}: error in percent, 1-NN unless k is given; hashing re-ranks unless that is off"
    print_table(title, ["Method", "Paper", "Ours", "Fit"], rows)


def viper() -> None:
    data = np.load(data_folder() / "viper" / "features.npz")
    first, second, ranks = data["view_a"], data["view_b"], [1, 5, 10, 20, 25, 50]
    found = []
    for train, test, negative in zip(data["train"], data["test"], data["negative"], strict=True):
        people, order = np.arange(len(train)), np.argsort(train)
        strangers = order[np.searchsorted(train, negative, sorter=order)]
        pairs = np.column_stack([np.tile(people, 2), len(train) + np.concatenate([people, strangers])])
        metric = KISSME().fit_pairs(np.vstack([first[train], second[train]]), pairs, np.arange(len(pairs)) < len(train))
        _, rows = ExactIndex().fit(metric.transform(second[test])).kneighbors(metric.transform(first[test]), ranks[-1])
        hits = np.cumsum(rows == np.arange(len(test))[:, None], axis=1)
        found.append(hits[:, np.subtract(ranks, 1)].mean(axis=0))
    rows = [
        ["Published", "26.90", "60.13", "75.32", "87.82", "90.82", "97.15"],
        ["`KISSME().fit_pairs`", *(f"{100 * share:.2f}" for share in np.median(found, axis=0))],
    ]
    print_table("VIPeR: matches found by each rank, in percent; median of 100 splits", ["", *map(str, ranks)], rows)


def csml() -> None:
    """The claim that QCSML trains faster than CSML. Only the loss differs, and each has a compiled gradient."""
    rows = []
    for name, data in (("LETTER", letter()), ("MNIST, 10,000 training rows", mnist())):
        count = 16_000 if name == "LETTER" else 10_000
        split = data._replace(train=data.train[:count], train_labels=data.train_labels[:count])
        for kind in (QCSML, CSML):
            # The two penalties mean different things, so each is validated first, outside the timing.
            terms = EQUAL_TERMS | kind(**EQUAL_TERMS, steps=512).fit(split.train, split.train_labels).chosen_
            short, long = (
                timed(partial(kind(**terms, steps=steps).fit, split.train, split.train_labels), repeats=5)
                for steps in (32, 32 + TIMED_STEPS)
            )
            step = (long[0] - short[0]) / TIMED_STEPS
            wrong = error(split, long[1].transform(split.train), long[1].transform(split.test))
            rows.append([name, kind.__name__, f"{1e6 * step:.0f}", f"{long[0]:.2f}", f"{100 * wrong:.2f}"])
    title = f"The same pairs, start, dimensions and optimiser, for {32 + TIMED_STEPS:,} steps of 128 pairs"
    print_table(title, ["Data", "Method", "A step, microseconds", "Fit, s", "1-NN error %"], rows)


TABLES = {
    "uci": uci,
    "letter": lambda: hashing("letter"),
    "mnist": lambda: hashing("mnist"),
    "viper": viper,
    "csml": csml,
}

if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
