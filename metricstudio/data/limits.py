"""How much data is accepted."""

import psutil

from metricstudio.core.errors import InputError

LIMITS = {"rows": 50_000_000, "columns": 200_000, "images": 2_000_000}


def check_count(name: str, count: int, what: str) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{name} has more than {LIMITS[what]:,} {what}, which is the limit. Use a part of it.")


def check_memory(name: str, needed: float, advice: str = "Use fewer rows or columns.") -> None:
    """Refuse work that would take more bytes than are free."""
    if needed > 1 << 26 and needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"{name} would need about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {advice}"
        )


def check_table(name: str, rows: int, columns: int, bytes_per_cell: int = 16) -> None:
    """By default there must be room for the parsed columns and for the matrix made of them."""
    check_count(name, rows, "rows")
    check_count(name, columns, "columns")
    check_memory(f"{name}, with {rows:,} rows and {columns:,} columns,", rows * columns * bytes_per_cell)
