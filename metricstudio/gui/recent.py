"""The data and projects that were opened lately, for all windows."""

import json
from contextlib import suppress
from pathlib import Path

from metricstudio.core.errors import InputError
from metricstudio.core.files import write_text
from metricstudio.core.folders import user_folder

_MOST = 10


def _file() -> Path:
    return user_folder("state") / "recent.json"


def recent_files() -> list[Path]:
    """Newest first."""
    try:
        names = json.loads(_file().read_bytes())
        return [Path(name) for name in names[:_MOST]] if isinstance(names, list) else []
    except (OSError, ValueError, TypeError):
        return []


def set_recent(paths: list[Path]) -> list[Path]:
    paths = list(dict.fromkeys(paths))[:_MOST]
    with suppress(OSError, InputError):  # a read-only home must not stop the work
        _file().parent.mkdir(parents=True, exist_ok=True)
        write_text(_file(), json.dumps([str(path) for path in paths]))
    return paths


def add_recent(path: Path) -> list[Path]:
    return set_recent([path.absolute(), *recent_files()])
