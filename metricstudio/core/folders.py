"""Where the app keeps its own files. METRICSTUDIO_HOME moves all of them under one folder."""

import os
from pathlib import Path

import platformdirs


def user_folder(kind: str) -> Path:
    """The folder for "config", "cache" or "state". It may not exist yet."""
    home = os.environ.get("METRICSTUDIO_HOME")
    return Path(home) / kind if home else getattr(platformdirs, f"user_{kind}_path")("metricstudio", False)
