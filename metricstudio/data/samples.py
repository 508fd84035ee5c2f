"""The data sets that come with the app."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path


@dataclass(frozen=True)
class Sample:
    title: str
    description: str
    path: Path


_FOLDER = Path(str(files("metricstudio.samples")))

SAMPLES = {
    "iris": Sample("Iris", "150 flowers of 3 species, 4 measurements each", _FOLDER / "iris.csv"),
    "wine": Sample("Wine", "178 wines of 3 cultivars, 13 chemical measurements each", _FOLDER / "wine.csv"),
    "ionosphere": Sample("Ionosphere", "351 radar returns, good or bad, 34 values each", _FOLDER / "ionosphere.csv"),
    "fashion": Sample("Fashion", "400 small photographs of 10 kinds of clothing", _FOLDER / "fashion"),
}
