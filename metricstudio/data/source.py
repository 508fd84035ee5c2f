"""Where a data set comes from and how it is read."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from metricstudio.data.options import ImportOptions

if TYPE_CHECKING:
    from metricstudio.data.dataset import Dataset


@dataclass(frozen=True)
class Source:
    path: Path
    options: ImportOptions = field(default_factory=ImportOptions)
    test: Path | None = None
    pairs: Path | None = None

    def load(self) -> "Dataset":
        from metricstudio.data.load import load_dataset

        return load_dataset(self.path, test=self.test, pairs=self.pairs, **asdict(self.options))
