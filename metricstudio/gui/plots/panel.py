"""What a chart shows, as plain numbers and words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Key(NamedTuple):
    """A line of a legend, and the look of the series that it stands for."""

    name: str
    colour: str
    line: str = "solid"  # or "dashed", "dotted", or "none" for points


@dataclass(frozen=True, eq=False)
class Series:
    key: Key
    x: np.ndarray
    y: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    faint: bool = False
    filled: tuple[bool, ...] = ()  # of each point
    captions: tuple[str, ...] = ()  # of each point, on hover


@dataclass(frozen=True)
class Axis:
    title: str = ""
    limits: tuple[float, float] | None = None  # None fits the data
    log: bool = False
    percent: bool = False
    whole: bool = False  # ticks at whole numbers only


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    x: Axis
    y: Axis
    series: tuple[Series, ...]
