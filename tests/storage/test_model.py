import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from metricstudio import InputError, export_arrays, load_dataset, load_model, save_model, train_model
from metricstudio.cli.main import run
from metricstudio.core.options import options_of
from metricstudio.experiment.registry import METHODS
from metricstudio.experiment.spec import index_options
from metricstudio.features.settings import FeatureSettings

ROW = {"length": 6.1, "width": 0.2, "colour": "blue"}

READ_BACK = """
import json, sys
from metricstudio import load_model
found = [[part.tolist() for part in load_model(model).kneighbors(data, 3)] for model, data in json.loads(sys.argv[1])]
assert "PySide6" not in sys.modules
print(json.dumps(found))
"""


def test_every_method_descriptor_and_index_answers_alike_in_a_new_process(table, pictures, tmp_path):
    reordered = tmp_path / "reordered.csv"
    pl.read_csv(table).select("colour", "width", "id", "length").write_csv(reordered, separator=";")
    indexes = [f"kissme:hash={name},bits=20" for name in index_options()["hash"].choices[1:]]
    extras = ["cosine:bits=70,rerank=false", "qcsml:kernel=rbf", "kissme:kernel=chi2"]
    cases = [(table, reordered, method, "auto") for method in [*METHODS, *indexes, *extras]]
    cases += [(pictures, pictures, "kissme", name) for name in options_of(FeatureSettings)["name"].choices[:5]]
    jobs, expected = [], []
    for number, (data, queries, method, features) in enumerate(cases):
        dataset = load_dataset(data)
        model = train_model(dataset, method, features=features)
        save_model(model, tmp_path / f"{number}.msmodel")
        jobs.append([str(tmp_path / f"{number}.msmodel"), str(queries)])
        expected.append(model.kneighbors(dataset, 3))
    output = subprocess.run([sys.executable, "-c", READ_BACK, json.dumps(jobs)], capture_output=True, text=True)
    assert output.returncode == 0, output.stderr
    for case, (distances, rows), found in zip(cases, expected, json.loads(output.stdout), strict=True):
        assert found[1] == rows.tolist(), case
        np.testing.assert_allclose(found[0], distances, atol=1e-3 * distances.max())


def test_rows_may_come_in_any_form(table):
    model = train_model(load_dataset(table))
    forms = [ROW, [ROW], pl.DataFrame([ROW | {"note": "extra"}]), [6.1, 0.2, "blue"], {k: [v] for k, v in ROW.items()}]
    assert [model.embed(form).tolist() for form in forms] == [model.embed(ROW).tolist()] * len(forms)
    assert model.classify(ROW) == ["oak"]


def test_a_missing_column_is_named_and_an_unseen_category_is_a_gap(table, tmp_path):
    model = train_model(load_dataset(table))
    (tmp_path / "short.csv").write_text("length,colour\n1.5,red\n")
    for short in ({"length": 1.5, "colour": "red"}, tmp_path / "short.csv"):
        with pytest.raises(InputError, match="width"):
            model.embed(short)
    (tmp_path / "new.csv").write_text("length,width,colour\n6.1,0.2,mauve\n")
    for unseen in (ROW | {"colour": "mauve"}, tmp_path / "new.csv"):
        np.testing.assert_allclose(model.embed(unseen), model.embed(ROW | {"colour": None}))


@pytest.mark.parametrize("method", ["kissme", "kissme:bits=64"])
def test_a_far_row_is_unknown_until_its_class_is_added(table, tmp_path, method):
    model, far = train_model(load_dataset(table), method), ROW | {"length": 80}
    assert model.classify([ROW, far]) == ["oak", "unknown"]
    assert model.verify([ROW, ROW], [ROW | {"length": 6.0}, far]).tolist() == [True, False]
    before = model.embed(ROW)
    model.add(far, labels=["redwood"], ids=["tall"])
    save_model(model, tmp_path / "more.msmodel")
    (answer,) = load_model(tmp_path / "more.msmodel").query(far | {"length": 80.1})
    assert (answer.label, answer.neighbours[0].id) == ("redwood", "tall")
    assert (model.embed(ROW) == before).all()


def test_a_model_without_its_gallery_still_embeds_and_verifies(table, tmp_path):
    assert run(["train", str(table), "-m", "kissme:bits=16", "-o", str(tmp_path / "m"), "--no-gallery"]) == 0
    model = load_model(tmp_path / "m")
    assert model.verify(ROW, ROW).all()
    with pytest.raises(InputError, match="no gallery"):
        model.classify(ROW)
    model.add(table)
    assert model.classify(ROW) == ["oak"]


def test_query_prints_labels_and_neighbours(table, tmp_path, capsys):
    assert run(["train", str(table), "--method", "qcsml", "--output", str(tmp_path / "m.msmodel")]) == 0
    capsys.readouterr()
    assert run(["query", str(tmp_path / "m.msmodel"), str(table), "--k", "3", "--json"]) == 0
    answers = json.loads(capsys.readouterr().out)
    assert len(answers) == 90
    assert answers[0]["neighbours"][0] == {"id": "item0", "label": "ash", "distance": pytest.approx(0, abs=1e-6)}
    assert np.mean([answer["label"] == ["ash", "elm", "oak"][row % 3] for row, answer in enumerate(answers)]) > 0.85


def test_the_input_is_never_written_over(table):
    before = table.read_bytes()
    assert run(["train", str(table), "-o", str(table)]) == run(["compare", str(table), "--save", str(table)]) == 2
    assert table.read_bytes() == before


@pytest.mark.parametrize(
    "method", ["kissme:normalise=no,bits=24,rerank=false", "euclidean:scaling=standard,bits=8,rerank=false"]
)
def test_exported_arrays_give_the_same_vectors_and_distances(table, tmp_path, method):
    dataset = load_dataset(table)
    model = train_model(dataset, method)
    arrays = {path.stem: np.load(path) for path in export_arrays(model, tmp_path / "out") if path.suffix == ".npy"}
    features = model.metric.encoder.transform(dataset, np.arange(90))
    np.testing.assert_allclose(features @ arrays["linear_map"].T + arrays["offset"], arrays["embedding"], atol=1e-4)
    bits = np.unpackbits(arrays["codes"], axis=1)
    np.testing.assert_array_equal(np.sort(cdist(bits, bits, "cityblock"))[:, :5], model.kneighbors(dataset, 5)[0])


def test_most_digits_of_unseen_classes_are_unknown_and_few_others(tmp_path):
    X, y = load_digits(return_X_y=True)
    trained = (y < 7) & (np.arange(len(y)) % 2 == 0)
    np.savez(tmp_path / "digits.npz", X=X[trained], y=y[trained])
    unknown = np.array(train_model(load_dataset(tmp_path / "digits.npz")).classify(X)) == "unknown"
    assert unknown[y >= 7].mean() > 0.5
    assert unknown[(y < 7) & ~trained].mean() < 0.03


def test_rows_in_memory_are_read_as_the_file_was(table):
    table.write_text(table.read_text().replace("red", "01").replace("green", "TRUE"))
    model = train_model(load_dataset(table, missing="-999"))
    for given, meant in [
        ({"width": -999}, {"width": None}),
        ({"colour": 1}, {"colour": "01"}),
        ({"colour": True}, {"colour": "TRUE"}),
    ]:
        np.testing.assert_array_equal(model.embed(ROW | given), model.embed(ROW | meant))
