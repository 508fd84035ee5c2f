"""What a learner tells of its training, through `progress.emit`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LossPoint:
    """One point of an optimiser's curves. Points with the same `stage` form one curve."""

    stage: str
    step: int
    training: float
    validation: float | None = None
    violated: float | None = None  # share of the training pairs inside the margin


@dataclass(frozen=True)
class Candidate:
    """The validation score of one setting or mining round: from 0 to 1, higher is better."""

    label: str
    score: float
    measure: str  # what the score is, for the axis: "1-NN accuracy", "AUC"
    kept: bool  # whether it replaced the best so far


@dataclass(frozen=True)
class Spectrum:
    """The eigenvalues of the metric, largest first, before any are clipped."""

    values: tuple[float, ...]


TraceEvent = LossPoint | Candidate | Spectrum
