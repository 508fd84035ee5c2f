"""Times every feature through Python, the command line and the window, on small and large made-up data.

    python -m benchmarks [--size small|large] [GROUP]...

"Faster" is the baseline's time over the Python call's. The command line's time includes starting Python and reading the
file, and the window's includes drawing; for descriptors and indexes both are a whole comparison that uses the feature.
"""

import argparse
import os
import tempfile
import time
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QApplication

from benchmarks import startup
from benchmarks.cases import GROUPS, SIZES, Case, Cases, Work
from benchmarks.common import peak_memory, print_table, run_command, timed
from benchmarks.driver import Driver
from metricstudio.experiment.figures import format_seconds
from metricstudio.features.cache import clear_cache


def best_time(work: Work) -> float:
    """Quick work is repeated; slow work is run once."""
    started = time.perf_counter()
    work()
    first = time.perf_counter() - started
    return first if first > 1 else timed(work, warm_up=False)[0]


def measure(case: Case, driver: Driver) -> list[str]:
    ours, peak = peak_memory(partial(best_time, case.python))
    row = [case.name, format_seconds(ours), f"{peak / 1e6:.0f}", "", "", "", "", ""]
    if case.baseline:
        row[3:5] = case.baseline[0], f"{best_time(case.baseline[1]) / ours:.2g}x"
    if case.command:
        clear_cache()
        seconds, peak = run_command(*case.command)
        row[5:7] = format_seconds(seconds), f"{peak / 1e6:.0f}"
    if case.window:
        clear_cache()
        row[7] = format_seconds(getattr(driver, case.window[0])(*case.window[1:]))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=[*GROUPS, "startup"], help=f"of {', '.join(GROUPS)}, startup")
    parser.add_argument("--size", choices=SIZES, action="append")
    arguments = parser.parse_args()
    header = ["Feature", "Python", "Extra MB", "Baseline", "Faster", "Command line", "Peak MB", "Window"]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["METRICSTUDIO_HOME"] = scratch
        QApplication([])
        driver = Driver()
        for size in arguments.size or SIZES:
            Path(scratch, size).mkdir()
            cases = Cases(size, Path(scratch, size))
            groups = [getattr(cases, group)() for group in arguments.groups if group != "startup"]
            rows = [measure(case, driver) for group in groups for case in group]
            print_table("{}: {:,} rows of {} features, {:,} images".format(size, *SIZES[size]), header, rows)
        if "startup" in arguments.groups:
            startup.main()
        driver.window.leave()


if __name__ == "__main__":
    main()
