"""Files written by released versions. They are never made again: a change that breaks them needs a migration."""

import json
from pathlib import Path

import numpy as np
import pytest

from metricstudio import load_model, load_project
from metricstudio.storage.archive import VERSION


@pytest.fixture(params=range(1, VERSION + 1))
def kept(request):
    folder = Path(__file__).with_name(f"version{request.param}")
    return folder, json.loads((folder / "expected.json").read_text())


def test_a_kept_project_opens_whole(kept):
    folder, expected = kept
    project = load_project(folder / "study.msproj")
    assert project.missing is None
    for run, stored in zip(project.result.runs, expected["runs"], strict=True):
        assert run.metrics == stored["metrics"]
        vectors = run.metric.embed(project.result.dataset, np.arange(3))
        np.testing.assert_allclose(vectors, stored["vectors"], atol=1e-6)


def test_kept_models_give_the_same_neighbours(kept):
    folder, expected = kept
    assert expected["models"]
    for name, stored in expected["models"].items():
        distances, rows = load_model(folder / f"{name}.msmodel").kneighbors(folder / stored["data"], 2)
        assert rows[:8].tolist() == stored["rows"], name
        np.testing.assert_allclose(distances[:8], stored["distances"], atol=0.01 * distances.max(), err_msg=name)
