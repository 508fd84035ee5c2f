"""The import options last used for each file. Only the window consults them, so scripts stay repeatable."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from metricstudio.core.folders import user_folder
from metricstudio.data.options import ImportOptions


def remember(path: str | Path, options: ImportOptions) -> None:
    """Keep `options` for the next time this file is opened. The defaults erase what was kept."""
    entry = _entry(path)
    with suppress(OSError):  # a read-only home must not stop the import
        if options == ImportOptions():
            entry.unlink()
        else:
            entry.parent.mkdir(parents=True, exist_ok=True)
            entry.write_text(json.dumps(asdict(options)), encoding="utf-8")


def recall(path: str | Path) -> ImportOptions:
    """The options kept for this file, or the defaults."""
    try:
        return ImportOptions(**json.loads(_entry(path).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return ImportOptions()


def _entry(path: str | Path) -> Path:
    key = hashlib.sha256(os.fsencode(Path(path).resolve())).hexdigest()[:32]
    return user_folder("state") / "imports" / f"{key}.json"
