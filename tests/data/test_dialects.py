"""Random tables, written in random dialects, read back."""

import csv
import gzip
import io

import numpy as np
import pytest

from metricstudio.data.load import load_dataset
from metricstudio.data.questions import BadRows

CLASS_SETS = [
    ["007", "7", "070"],
    ["NA", "EU", "AS"],
    ["crème brûlée", "tarte", "éclair"],
    ["red, dark", 'say "hi"', "a;b|c"],
    ["A", "a", "B", "b"],
    ["0", "1", "2"],
]


def random_file(rng):
    """Its lines, what saves them, its values and labels, the line of each row, and what writes a line."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    count, width = int(rng.integers(24, 260)), int(rng.integers(2, 9))
    separator, decimal, quoting = pick(*",;\t| "), pick(*"..,"), pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    grouped, gap = rng.random() < 0.3, pick("NA", "?", "nan", "" if separator != " " else "NA")
    values = (rng.normal(size=(count, width)) * 10.0 ** rng.integers(0, 6, width)).round(2)
    values[rng.random(values.shape) < pick(0, 0, 0.04)] = np.nan
    classes = pick(*CLASS_SETS)
    labels = [classes[row % len(classes)] for row in rng.permutation(count)]

    def number(value):
        text = f"{value:,.2f}" if grouped else f"{value:.2f}"
        return gap if np.isnan(value) else text if decimal == "." else text.translate({44: 46, 46: 44})

    label_at, padding = pick(0, width), pick("", "", " ") if separator != " " else pick("", "  ")

    def line(cells, label):
        cells = [*cells[:label_at], label, *cells[label_at:]]
        quoted = []
        for cell in cells:
            stream = io.StringIO()
            csv.writer(stream, delimiter=separator, quoting=quoting, lineterminator="").writerow([cell])
            quoted.append(stream.getvalue() if cell else "")
        return (separator + padding).join(quoted) + trailing

    trailing = pick("", "", separator)
    lines = list(pick([], [], ["Field measurements", ""], ["# made by a script", "# on Monday"]))
    if rng.random() < 0.7:
        lines.append(line([f"size {at}" for at in range(width)], pick("label", "Class", "sort")))
    places, clutter = [], pick(0, 0, 0.03)
    for row, label in zip(values, labels, strict=True):
        if places and rng.random() < clutter:
            lines.append(pick("", "   ", "# checked", separator * width))
        places.append(len(lines))
        lines.append(line(list(map(number, row)), label))
    end, encoding = pick("\n", "\r\n", "\r"), pick("utf-8", "utf-8-sig", "utf-16", "cp1252")
    tail, pack = pick("", end, end * 3), pick(bytes, bytes, gzip.compress)
    return lines, lambda lines: pack((end.join(lines) + tail).encode(encoding)), values, labels, places, line


@pytest.mark.parametrize("seed", range(150))
def test_reads_back_what_was_written(seed, write):
    lines, save, values, labels, _, _ = random_file(np.random.default_rng(seed))
    dataset = load_dataset(write(save(lines)))
    np.testing.assert_allclose(dataset.values, values, rtol=1e-15)
    assert [dataset.label_of(row) for row in range(len(dataset))] == labels


@pytest.mark.parametrize("seed", range(1000, 1060))
def test_a_damaged_row_is_named_and_can_be_skipped(seed, write):
    rng = np.random.default_rng(seed)
    lines, save, values, labels, places, line = random_file(rng)
    row, cells = int(rng.integers(1, len(values))), ["1"] * values.shape[1]
    damaged = [[*cells[1:], "oops"], [*cells[1:], "inf"], [*cells, "2", "3"]][seed % 3]
    lines[places[row]] = line(damaged, labels[row])
    path = write(save(lines))
    with pytest.raises(BadRows, match=f"row {places[row] + 1},"):
        load_dataset(path)
    dataset = load_dataset(path, skip_bad_rows=True)
    np.testing.assert_allclose(dataset.values, np.delete(values, row, axis=0), rtol=1e-15)
    assert [skipped.item for skipped in dataset.skipped] == [f"row {places[row] + 1}"]
