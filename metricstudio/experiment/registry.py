"""The methods on offer. A learner's module is imported only when it is needed."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Method:
    title: str
    group: str
    summary: str  # one line on when to use it
    learner: str  # "module.Class" in the learners package
    effort: float = 0.7  # training's rough cost, in units of testing it once; for the time left

    def load(self) -> Any:
        module, name = self.learner.split(".")
        return getattr(import_module(f"metricstudio.learners.{module}"), name)


MAIN, BASELINES = "Learned metrics", "Baselines"

METHODS = {
    "qcsml": Method(
        "QCSML",
        MAIN,
        "Learns a projection whose cosine tells classes apart; suits wide data.",
        "qcsml.QCSML",
        15,
    ),
    "kissme": Method(
        "KISSME", MAIN, "Learns a distance from pair statistics in closed form; fast.", "kissme.KISSME", 3
    ),
    "euclidean": Method(
        "Euclidean", BASELINES, "Straight-line distance: the one to beat.", "baselines.Euclidean"
    ),
    "cosine": Method(
        "Cosine", BASELINES, "The angle between samples, whatever their length.", "baselines.Cosine"
    ),
    "invcov": Method(
        "Inverse covariance",
        BASELINES,
        "Mahalanobis distance: removes correlation between features.",
        "baselines.InverseCovariance",
    ),
    "whitening": Method(
        "PCA-whitening",
        BASELINES,
        "The leading principal axes, given equal weight.",
        "baselines.PCAWhitening",
    ),
}
