"""Every kind of object that a file may hold. A file names a kind from this table and never a module.

These names, and the attributes of their classes, are part of the file formats.
"""

from importlib import import_module
from typing import Any

from metricstudio.experiment.registry import METHODS
from metricstudio.storage.archive import require

_MODULES = {
    "core.trace": ("Candidate", "LossPoint", "Spectrum"),
    "data.dataset": ("Column", "Dataset", "PairList", "Skipped"),
    "data.options": ("ImportOptions",),
    "data.source": ("Source",),
    "data.summary": ("Summary",),
    "evaluation.split": ("Pairs", "Split"),
    "experiment.embedding": ("Embedding",),
    "experiment.fitted": ("FittedMetric",),
    "experiment.model": ("Gallery", "Model"),
    "experiment.result": ("Confusion", "Curve", "Estimate", "Fold", "Result", "Run", "Verdict"),
    "experiment.spec": ("Experiment", "MethodSpec", "Protocol"),
    "features.fisher": ("FisherVectors",),
    "features.frame": ("ImageFrame",),
    "features.histograms": ("ColourStripes", "Gradients", "GradientsAndColour"),
    "features.images": ("ImageEncoder",),
    "features.mixture": ("Mixture",),
    "features.pixels": ("Pixels",),
    "features.pretrained": ("Pretrained",),
    "features.span": ("Span",),
    "features.settings": ("FeatureSettings",),
    "features.table": ("TableEncoder",),
    "learners.kernels": ("Chi2Map", "RBFMap"),
    "learners.space": ("FeatureMap",),
    "search.hashing": ("Coder", "LinearHash"),
    "search.spectral": ("MultidimensionalHash", "SpectralHash"),
    "search.spherical": ("SphericalHash",),
    "storage.project": ("DataRecord", "Project"),
}

_HOMES = (
    {name: f"{module}.{name}" for module, names in _MODULES.items() for name in names}
    | {method.learner.split(".")[1]: f"learners.{method.learner}" for method in METHODS.values()}
    | {"SearchFrame": "search.frame.Frame"}
)
_NAMES = {f"metricstudio.{home}": name for name, home in _HOMES.items()}


def name_of(kind: type) -> str | None:
    return _NAMES.get(f"{kind.__module__}.{kind.__name__}")


def class_named(name: str) -> Any:
    require(name in _HOMES, "it holds an unknown kind of object")
    module, _, attribute = _HOMES[name].rpartition(".")
    return getattr(import_module(f"metricstudio.{module}"), attribute)
