"""Time and peak memory of the default comparison, from a CSV of 100,000 and of 1,000,000 rows of 64 features.

python -m benchmarks.scale
"""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.cases import blobs
from benchmarks.common import print_table, run_command


def main() -> None:
    measured = {}
    with tempfile.TemporaryDirectory() as folder:
        for count in (100_000, 1_000_000):
            X, y = blobs(count, 64)
            pl.DataFrame(X).with_columns(label=y).write_csv(Path(folder, "data.csv"))
            measured[count] = run_command("compare", Path(folder, "data.csv"))
    first = measured[100_000][0]
    rows = [[f"{n:,}", f"{s:.1f}", f"{s / first:.1f}", f"{peak / 1e9:.2f}"] for n, (s, peak) in measured.items()]
    print_table("The default comparison", ["Rows", "Seconds", "Times the first", "Peak GB"], rows)


if __name__ == "__main__":
    main()
