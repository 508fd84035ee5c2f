"""LFW with Fisher vectors: the ten-fold protocols, and refusal to predict as a stand-in for PubFig.

python -m benchmarks.lfw [restricted] [unrestricted] [refusal] [quick]

"quick" takes the quick preset without mirror images in place of the paper's with them.
"""

import sys
from dataclasses import replace

import numpy as np

from benchmarks.common import data_folder, print_table
from metricstudio import FeatureSettings, compare, load_dataset
from metricstudio.data.dataset import UNLABELLED

# The QCSML paper's Tables 2 and 3.
PAPER = {
    "restricted": {
        "qcsml:n_components=32": "84.53 ± 1.74",
        "qcsml:n_components=64": "85.20 ± 1.39",
        "qcsml:n_components=128": "87.47 ± 1.99",
        "qcsml:n_components=128,init=pca": "87.47 ± 1.99",  # the paper's own start
        "qcsml:n_components=256": "87.10 ± 1.25",
    },
    "unrestricted": {"qcsml": "92.33 ± 1.12"},
}
_FEWEST_IMAGES = 20
_ANSWERED = (0.2, 0.4, 0.6, 0.8, 1.0)


def verification(protocol: str, features: FeatureSettings) -> None:
    lfw, published = data_folder() / "lfw", PAPER[protocol]
    dataset, methods = load_dataset(lfw / "faces", pairs=lfw / "pairs.txt"), ["cosine", *published, "kissme"]
    result, table = compare(dataset, methods, features=features, unrestricted=protocol == "unrestricted"), []
    for method, run in zip(methods, result.runs, strict=True):
        accuracies = np.array([100 * (1 - fold.metrics["eer"]) for fold in run.folds])
        ours = f"{accuracies.mean():.2f} ± {accuracies.std(ddof=1):.2f}"
        at_threshold, seconds = 100 * (1 - run.metrics["error"]), run.seconds["fit"]
        table.append([method, published.get(method, ""), ours, f"{at_threshold:.2f}", f"{seconds:.1f}"])
    header = ["Method", "Paper", "At the equal error rate", "At the validated threshold", "Seconds a fit"]
    print_table(f"LFW, {protocol}: accuracy in %, mean ± deviation of ten folds", header, table)


def refusal(features: FeatureSettings) -> None:
    faces = load_dataset(data_folder() / "lfw" / "faces")
    frequent = np.bincount(faces.labels)[faces.labels] >= _FEWEST_IMAGES
    dataset = replace(faces, labels=np.where(frequent, faces.labels, UNLABELLED))
    methods = ["euclidean", "kissme", "kissme:hash=hyperplanes,bits=64", "kissme:hash=eigen,bits=64"]
    result, table = compare(dataset, methods, features=features, folds=5), []
    for method, run in zip(methods, result.runs, strict=True):
        curve = run.curves["refusal"]
        table.append([method, *(f"{100 * value:.1f}" for value in np.interp(_ANSWERED, curve.x, curve.y))])
    people = len(np.unique(faces.labels[frequent]))
    print_table(
        f"A stand-in for PubFig: LFW's {people} people with {_FEWEST_IMAGES} or more images "
        f"({frequent.sum():,} in all). 1-NN precision in % over five folds, by the share of queries answered",
        ["Method", *(f"{share:.0%}" for share in _ANSWERED)],
        table,
    )


if __name__ == "__main__":
    quick, parts = "quick" in sys.argv, [word for word in sys.argv[1:] if word != "quick"]
    settings = FeatureSettings("fisher") if quick else FeatureSettings("fisher", "paper", mirror=True)
    for part in parts or [*PAPER, "refusal"]:
        refusal(settings) if part == "refusal" else verification(part, settings)
