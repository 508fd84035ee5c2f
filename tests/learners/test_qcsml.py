import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist

from metricstudio.core.trace import LossPoint
from metricstudio.evaluation.split import Pairs
from metricstudio.learners.qcsml import QCSML, hinge_gradient, hinge_loss

PINNED = {
    "scaling": "none",
    "n_components": "all",
    "pairs": "neighbours",
    "neighbours": 3,
    "rounds": 1,
    "steps": 40,
    "learning_rate": 0.1,
    "weight_decay": 0.03,
    "init": "identity",
    "lift": 1.0,
}


@pytest.mark.parametrize("size", [1, 30])
def test_the_gradient_matches_finite_differences(size):
    rng = np.random.default_rng(0)
    U, W, b, decay = rng.normal(size=(20, 5)), rng.normal(size=(5, 3)), 0.3, 0.05
    pairs, batch = Pairs(rng.integers(20, size=(50, 2)), rng.random(50) < 0.5), rng.permutation(50)[:size]

    def loss(values):
        weights = values[:-1].reshape(W.shape)
        return hinge_loss(U, pairs.select(batch), weights, values[-1])[0] + decay * (weights**2).sum()

    assert size == 1 or 0.2 < hinge_loss(U, pairs.select(batch), W, b)[1] < 0.8  # both sides of the hinge
    gradient = np.append(*hinge_gradient(U, pairs.rows, pairs.similar, decay, W, b, batch))
    np.testing.assert_allclose(gradient, approx_fprime(np.append(W, b), loss), atol=1e-5)


@pytest.mark.parametrize("noise", [4, 100], ids=["tall", "wide"])
def test_untrained_it_is_the_cosine_or_euclidean_distance(make_data, noise):
    X, y = make_data(noise=noise)
    cosine = QCSML(**PINNED | {"steps": 0, "lift": "none"}).fit_transform(X, y)
    np.testing.assert_allclose(pdist(cosine, "sqeuclidean") / 2, pdist(X, "cosine"), atol=1e-7)
    lifted = pdist(QCSML(**PINNED | {"steps": 0, "lift": 20}).fit_transform(X, y))
    np.testing.assert_allclose(lifted / lifted.mean(), pdist(X) / pdist(X).mean(), rtol=0.01)


@pytest.mark.parametrize(
    "change",
    [
        {"n_components": 3},
        {"pairs": "random"},
        {"neighbours": 6},
        {"rounds": 2},
        {"steps": 41},
        {"batch_size": 1},
        {"learning_rate": 0.01},
        {"weight_decay": 1},
        {"init": "pca"},
        {"init": "kmeans"},
        {"init": "random", "n_components": 4},
        {"lift": "none"},
        {"random_state": 1},
    ],
    ids=str,
)
def test_each_option_reaches_the_fit(make_data, change):
    X, y = make_data()
    before, after = (QCSML(**PINNED | extra).fit_transform(X, y) for extra in ({}, change))
    np.testing.assert_allclose(np.linalg.norm(after, axis=1), 1)
    assert after.shape[1] == change.get("n_components", X.shape[1] + 1)
    assert not np.allclose(pdist(before), pdist(after), atol=1e-4)


@pytest.mark.parametrize("init", ["pca", "kmeans", "random", "identity"])
@pytest.mark.parametrize(("batch_size", "steps"), [(1, 3000), (128, 200)])
def test_training_lowers_the_loss(make_data, events, init, batch_size, steps):
    QCSML(**PINNED | {"init": init, "pairs": "random", "batch_size": batch_size, "steps": steps}).fit(*make_data())
    first, *_, last = (event for event in events if isinstance(event, LossPoint))
    assert (first.step, last.step) == (0, steps)
    assert last.training < 0.85 * first.training


def test_emits_a_validation_curve_and_the_final_one(make_data, events):
    model = QCSML().fit(*make_data())
    points = [event for event in events if isinstance(event, LossPoint)]
    validated, final = (
        [point for point in points if point.stage == stage] for stage in ("Validation run", "Final fit")
    )
    assert validated[-1].validation < validated[0].validation
    assert validated[-1].step == final[-1].step == model.chosen_["steps"]
    assert all(0 <= point.violated <= 1 for point in points)
