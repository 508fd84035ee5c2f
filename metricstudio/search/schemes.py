"""The hashing schemes, by name."""

from collections.abc import Callable

import numpy as np

from metricstudio.search.hashing import Hash, HashSettings, eigen, hyperplanes, itq
from metricstudio.search.spectral import multidimensional_spectral, spectral
from metricstudio.search.spherical import spherical

SCHEMES: dict[str, Callable[[np.ndarray, HashSettings, np.random.Generator], Hash]] = {
    "hyperplanes": hyperplanes,
    "eigen": eigen,
    "itq": itq,
    "spectral": spectral,
    "mdsh": multidimensional_spectral,
    "spherical": spherical,
}
OWN_DISTANCE = ("mdsh", "spherical")  # the schemes that give an `OwnDistance`
