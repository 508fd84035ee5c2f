import os
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """Keep settings and caches out of the real user's folders."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("METRICSTUDIO_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("METRICSTUDIO_DATA")
    if not folder:
        pytest.skip("set METRICSTUDIO_DATA to the folder of real data sets")
    return Path(folder)
