import json
import subprocess
import sys

import pytest

from metricstudio import compare, load_dataset
from metricstudio.cli.main import run
from metricstudio.data.samples import SAMPLES

IRIS = str(SAMPLES["iris"].path)


def as_json(capsys, *arguments):
    assert run([*map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_inspect_describes_the_file(capsys):
    found = as_json(capsys, "inspect", IRIS)
    assert (found["samples"], found["features"], found["label"], found["skipped"]) == (150, 4, "species", [])
    assert found["classes"] == {"setosa": 50, "versicolor": 50, "virginica": 50}


def test_compare_gives_the_figures_that_python_does(capsys):
    methods = ["kissme:hash=eigen,bits=64", "euclidean"]
    found = as_json(capsys, "compare", IRIS, "-m", methods[0], "--method", methods[1], "--train-size", 90, "--k", 3)
    expected = compare(load_dataset(IRIS), methods, train_size=90, k=3)
    assert [run["method"] for run in found["runs"]] == methods
    assert [run["metrics"] for run in found["runs"]] == [run.metrics for run in expected.runs]
    assert {"error", "auc", "eer", "map"} <= found["runs"][0]["metrics"].keys()
    assert {"fit", "query"} <= found["runs"][0]["seconds"].keys()
    assert found["dataset"] == as_json(capsys, "inspect", IRIS)


def test_compare_takes_a_test_file(capsys, tmp_path):
    header, *rows = SAMPLES["iris"].path.read_text().splitlines()
    for name, kept in [("a.csv", rows[::2]), ("b.csv", rows[1::6])]:
        (tmp_path / name).write_text("\n".join([header, *kept]))
    found = as_json(capsys, "compare", tmp_path / "a.csv", "--test", tmp_path / "b.csv", "-m", "cosine")
    assert found["protocol"]["description"] == "Given split: 75 rows train, 25 test"


def test_the_default_comparison_prints_a_table_and_verdicts(capsys):
    assert run(["compare", IRIS, "--folds", "2"]) == 0
    out = capsys.readouterr().out
    assert all(text in out for text in ["Euclidean", "QCSML", "KISSME + 64-bit hash", "Error %", "from Euclidean"])


def test_class_names_stay_text(capsys, tmp_path):
    (tmp_path / "odd.csv").write_text("x,class\n1.5,[bold]a\n2.5,[bold]a\n3.1,:smile:\n4.7,:smile:\n")
    assert run(["inspect", str(tmp_path / "odd.csv")]) == 0
    out = capsys.readouterr().out
    assert "[bold]a (2)" in out
    assert ":smile: (2)" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "absent.csv"], "absent.csv"),
        (["absent.csv"], "absent.csv"),
        (["compar", IRIS], "Did you mean compare"),
        (["compare", IRIS, "--folds", "many"], "folds must be"),
        (["compare", IRIS, "--nonsense"], "--nonsense"),
        (["compare", IRIS, "--method", "magic"], "no method called 'magic'"),
        (["compare", IRIS, "--test", IRIS, "--folds", "3"], "--test"),
        (["compare", IRIS, "--label", "colour"], "colour"),
    ],
)
def test_bad_input_gets_one_plain_message(capsys, arguments, message):
    assert run(arguments) == 2
    out, error = capsys.readouterr()
    assert out == ""
    assert message in error
    assert error.count("\n") == 1


def test_methods_and_their_options_are_listed(capsys):
    assert run(["methods"]) == run(["methods", "kissme"]) == 0
    out = capsys.readouterr().out
    assert all(word in out for word in ["qcsml", "shrinkage", "epsilon"])


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], {"sklearn", "numba", "PySide6", "polars"}),
        (["inspect", IRIS], {"sklearn", "numba", "PySide6"}),
        (["compare", IRIS, "-m", "euclidean"], {"PySide6", "pyqtgraph"}),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, absent):
    code = f"import sys; from metricstudio.cli.main import run; assert run({arguments}) == 0; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not absent & set(modules)
