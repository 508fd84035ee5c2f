"""Cells in the method syntax, in comparisons and in saved models."""

import numpy as np
import pytest

from metricstudio import CellIndex, HashIndex, InputError, compare, load_dataset, load_model, save_model, train_model
from metricstudio.experiment import sweep
from metricstudio.experiment.fitted import make_index
from metricstudio.experiment.spec import MethodSpec

RAW = "euclidean:scaling=none"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    X, path = np.random.default_rng(0).normal(size=(2400, 6)), tmp_path_factory.mktemp("cells") / "points.csv"
    lines = [",".join([*map(str, row), "ab"[int(row[0] > 0)]]) for row in X]
    path.write_text("\n".join(["p,q,r,s,t,u,label", *lines]))
    return load_dataset(path, "label")


@pytest.mark.parametrize(
    ("text", "title", "index"),
    [
        ("kissme:index=cells", "KISSME + cells", CellIndex()),
        ("kissme:probes=8", "KISSME + cells (probes=8)", CellIndex(probes=8)),
        ("kissme:recall=0.95,hash=none", "KISSME + cells (recall=0.95)", CellIndex(recall=0.95)),
        ("kissme:hash=itq,probes=2", "KISSME + 64-bit ITQ + cells (probes=2)", HashIndex("itq", cells=True, probes=2)),
        ("kissme:bits=8,index=flat", "KISSME + 8-bit hash (index=flat)", HashIndex(bits=8, cells=False)),
        ("kissme:hash=mdsh", "KISSME + 64-bit MDSH", HashIndex("mdsh")),
    ],
)
def test_a_spec_names_its_index(text, title, index):
    spec = MethodSpec.parse(text)
    assert spec.title == title and spec.approximate and spec == MethodSpec.parse(str(spec))
    assert spec.unhashed == MethodSpec.parse("kissme:index=flat") == MethodSpec("kissme")
    assert spec.counts_bits == ("-bit" in title and "MDSH" not in title)
    made = make_index(spec, None, 0)
    assert type(made) is type(index) and made.get_params() | {"axes": 0} == index.get_params() | {"axes": 0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("probes=2,recall=0.9", "not both"),
        ("index=flat,probes=2", "cannot go with index=flat"),
        ("hash=itq,recall=0.9", "cannot aim for a recall"),
        ("rerank=false,index=cells", "need re-ranking"),
        ("hash=spherical,probes=2", "plain Hamming"),
        ("recall=95", "from 0 to 1"),
    ],
)
def test_clashing_options_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        MethodSpec.parse(f"kissme:{options}")


def test_a_sweep_over_probes_reports_recall_and_ends_at_exact_search(dataset):
    methods = [RAW, *sweep.expand(f"{RAW},probes=1/3/999"), f"{RAW},bits=32,probes=3"]
    exact, one, three, every, hashed = (run.metrics for run in compare(dataset, methods, train_size=1800).runs)
    assert "recall" not in exact and 0.5 < one["recall"] < three["recall"] < every["recall"] == 1
    assert one["recall"] < hashed["recall"] <= three["recall"]
    assert one["map"] != exact["map"] == pytest.approx(every["map"]) and exact["error"] == every["error"]


def test_a_hashing_study_of_a_method_with_cells_leaves_them_out():
    assert sweep.hashing_study(MethodSpec.parse("kissme:recall=0.9")) == sweep.hashing_study(MethodSpec("kissme"))


@pytest.mark.parametrize("options", ["probes=1", "recall=0.8", "bits=16,probes=1", "hash=mdsh", "hash=spherical"])
def test_a_saved_model_finds_the_same_neighbours_and_takes_more_items(dataset, options, tmp_path):
    model, queries = train_model(dataset, f"{RAW},{options}"), np.random.default_rng(1).normal(size=(200, 6))
    model.add(np.full((1, 6), 9.0), labels=["far"])
    save_model(model, tmp_path / "m.msmodel")
    loaded = load_model(tmp_path / "m.msmodel")
    np.testing.assert_array_equal(loaded.kneighbors(queries, 5), model.kneighbors(queries, 5))
    assert loaded.classify(np.full((1, 6), 9.0)) == ["far"]
    np.testing.assert_allclose(loaded.distance(queries[:1], queries[:1] + 1), 6**0.5, rtol=1e-5)
