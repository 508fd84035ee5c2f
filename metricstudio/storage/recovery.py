"""Finished runs, kept on disk until they are saved or given up, so that a crash loses none.

Each window has a folder named after its process, and adds a small project file to it whenever runs finish.
A folder whose process has gone was left by a crash.
"""

import hashlib
import platform
import secrets
import shutil
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from metricstudio.core.errors import InputError
from metricstudio.core.folders import user_folder
from metricstudio.storage.archive import PROJECT, SUFFIXES

if TYPE_CHECKING:
    from metricstudio.storage.project import Project

TAKEN = "Another window has already recovered or discarded those runs."

_START_TOLERANCE = 5.0  # seconds; a process's reported start moves when the clock is set


def _root() -> Path:
    """One for each machine, since another's processes cannot be seen from a shared home."""
    return user_folder("state") / "recovery" / hashlib.sha256(platform.node().encode()).hexdigest()[:8]


def _own_folder() -> Path:
    process = psutil.Process()
    return _root() / f"{process.pid}-{process.create_time():.0f}-{secrets.token_hex(4)}"


def _in_use(folder: Path) -> bool:
    try:
        number, started, _ = folder.name.split("-")
        process = psutil.Process(int(number))
        same = abs(process.create_time() - float(started)) < _START_TOLERANCE
        return same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except (psutil.Error, ValueError):  # not ours to judge
        return True


def pieces_in(folder: Path) -> list[Path]:
    """Oldest first."""
    return sorted(folder.glob(f"*{SUFFIXES[PROJECT]}"))


def abandoned() -> list[Path]:
    """The folders that crashes have left, newest first. Those with no run in them are removed."""
    found = {}
    for folder in _root().glob("*"):
        if not _in_use(folder):
            if pieces := pieces_in(folder):
                found[folder] = pieces[-1].name
            else:
                discard(folder)
    return sorted(found, key=found.__getitem__, reverse=True)


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


class Journal:
    """One window's folder. Safe from any thread."""

    def __init__(self) -> None:
        self.folder = _own_folder()
        self._lock = threading.Lock()
        self._closed = False

    def add(self, project: "Project") -> None:
        """Write one more piece. Once the journal is closed, nothing is written."""
        from metricstudio.storage.project import save_project

        with self._lock:
            if not self._closed:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                save_project(project, self.folder / f"{time.time_ns():020d}{SUFFIXES[PROJECT]}")

    def take_over(self, folder: Path) -> None:
        """Make an abandoned folder this new journal's own. Of two windows that try, one succeeds."""
        try:
            folder.rename(self.folder)
        except OSError as error:
            raise InputError(TAKEN) from error

    def close(self) -> None:
        """Its runs are safe elsewhere, or not wanted."""
        with self._lock:
            self._closed = True
            discard(self.folder)
