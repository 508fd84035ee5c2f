import shutil

import numpy as np
import pytest

from metricstudio.data.samples import SAMPLES


@pytest.fixture
def table(tmp_path):
    """A file with an id, numbers with a gap, a category and three classes."""
    rng = np.random.default_rng(0)
    lines = ["id,length,width,colour,kind"]
    for row in range(90):
        length, width = rng.normal([3 * (row % 3), 0]).round(3)
        colour = ["red", "green", "blue"][(row % 3 + (rng.random() < 0.3)) % 3]
        lines.append(f"item{row},{length},{'' if row == 7 else width},{colour},{['ash', 'elm', 'oak'][row % 3]}")
    path = tmp_path / "work" / "trees.csv"
    path.parent.mkdir()
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture
def pictures(tmp_path):
    source = next(sample.path for sample in SAMPLES.values() if sample.path.is_dir())
    for folder in sorted(path for path in source.iterdir() if path.is_dir())[:3]:
        (tmp_path / "pictures" / folder.name).mkdir(parents=True)
        for image in sorted(folder.iterdir())[:10]:
            shutil.copy(image, tmp_path / "pictures" / folder.name)
    return tmp_path / "pictures"
