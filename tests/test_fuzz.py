"""Seeded damage to tables, pair lists and method specs: each is either understood or refused with a message."""

import random

import numpy as np
import pytest

from metricstudio import InputError, load_dataset
from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.spec import MethodSpec, learner_options, search_options
from metricstudio.experiment.sweep import expand

TABLE = "id,x,y,class\n" + "".join(
    f"r{row},{row * 0.37 % 5:.2f},{row * 7 % 11},{'abc'[row % 3]}\n" for row in range(24)
)
PAIRS = "a,b,same,fold\n" + "".join(f"r{row},r{row + 3 + row % 2},{1 - row % 2},{row // 10}\n" for row in range(20))
PIECES = [*",;\t|\"'\n\r #-.0\x00é", "", "\n\n", "NaN", "inf", "1e999", "9" * 30, "\ufeff", ",,", '""']


def damaged(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1) if rng.random() < 0.6 else rng.randrange(min(30, len(text) + 1))
        text = text[:start] + rng.choice(PIECES) + text[start + rng.choice([0, 0, 1, 3, 20, 10_000]) :]
    return text.replace(",", rng.choice(",,,;\t ")).encode()


@pytest.mark.parametrize("target", ["table", "pairs"])
def test_a_damaged_file_is_read_soundly_or_refused(tmp_path, target):
    rng, read = random.Random(0), 0
    table, pairs = tmp_path / "table.csv", tmp_path / "pairs.csv"
    table.write_text(TABLE)
    for _ in range(300):
        path, text = (table, TABLE) if target == "table" else (pairs, PAIRS)
        path.write_bytes(content := damaged(text, rng))
        try:
            dataset = load_dataset(table, pairs=pairs if target == "pairs" else None)
        except InputError as error:
            assert ".csv" in str(error), content
            continue
        read += 1
        assert dataset.values.shape == (len(dataset), len(dataset.columns)), content
        assert not np.isinf(dataset.values).any(), content
        assert dataset.pairs is None or 0 <= dataset.pairs.rows.min() <= dataset.pairs.rows.max() < 24, content
    assert 10 < read < 290


def test_any_spec_is_understood_and_reads_back_or_is_refused():
    rng, understood = random.Random(0), 0
    values = [
        "auto",
        "none",
        "all",
        "0",
        "1",
        "8",
        "-1",
        "0.5",
        "1e999",
        "nan",
        "9" * 400,
        "true",
        "eigen",
        "",
        "=",
        "٣",
    ]
    for _ in range(1500):
        name = rng.choice(list(METHODS))
        keys = rng.choices([*learner_options(name), *search_options(), "", "x"], k=rng.randint(0, 3))
        settings = (f"{key}={'/'.join(rng.choices(values, k=rng.choice([1, 1, 2])))}" for key in keys)
        text = name + rng.choice([":", ":", " : ", "::", ","]) + ",".join(settings)
        try:
            specs = expand(text)
        except InputError:
            continue
        understood += 1
        assert all(MethodSpec.parse(str(spec)) == spec and spec.title for spec in specs), text
    assert understood > 200
