"""The start of a file as it is understood, for the import dialog."""

from dataclasses import dataclass, field
from pathlib import Path

from metricstudio.core.errors import InputError
from metricstudio.data.options import ImportOptions, Role


@dataclass(frozen=True)
class PreviewColumn:
    name: str
    role: Role
    reason: str = ""  # why that role was guessed, where it is not plain


@dataclass(frozen=True)
class Preview:
    kind: str  # "table" or "images"
    columns: tuple[PreviewColumn, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ()  # a missing value is ""
    resolved: dict[str, object] = field(
        default_factory=dict
    )  # each option that applies to this file, as used
    sheets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    problem: InputError | None = None  # what loading would raise; a Question lists its answers


def preview(path: str | Path, options: ImportOptions | None = None, rows: int = 50) -> Preview:
    """Never raises InputError: it comes back as `problem`, beside whatever could be read."""
    return Preview("images" if Path(path).is_dir() else "table")
