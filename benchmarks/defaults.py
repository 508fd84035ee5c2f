"""Do the default learners beat plain distance? Compares them with the better of raw and standardised Euclidean.

python -m benchmarks.defaults DATA...
"""

import sys

from benchmarks.common import print_table
from metricstudio import compare, load_dataset
from metricstudio.experiment.verdict import Jury

METHODS = ["euclidean:scaling=none", "euclidean:scaling=standard", "kissme", "qcsml"]


def row_for(path: str) -> list[str]:
    dataset = load_dataset(path)
    result = compare(dataset, METHODS)
    plain = min(result.runs[:2], key=lambda run: run.metrics["error"])
    row = [dataset.name, f"{len(dataset):,}", f"{100 * plain.metrics['error']:.2f}"]
    for run in result.runs[2:]:
        outcome = Jury(dataset, result.splits).compare(run, plain).outcome
        row.append(f"{100 * run.metrics['error']:.2f}" + ("" if outcome == "unclear" else f" ({outcome})"))
    return row


if __name__ == "__main__":
    header = ["Data", "Rows", "Better Euclidean", "KISSME", "QCSML"]
    print_table("1-NN error in percent, default protocol", header, [row_for(path) for path in sys.argv[1:]])
