"""Scalings, kernel maps, principal axes and the baselines built on them, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import AdditiveChi2Sampler
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import minmax_scale, scale

from metricstudio.core.linalg import gram, leading_eigen
from metricstudio.learners.baselines import Cosine, Euclidean, InverseCovariance, PCAWhitening


@pytest.mark.parametrize(("scaling", "oracle"), [("none", np.asarray), ("standard", scale), ("range", minmax_scale)])
def test_scalings(make_data, scaling, oracle):
    X, _ = make_data()
    np.testing.assert_allclose(Euclidean(scaling=scaling).fit_transform(X), oracle(X), atol=1e-12)
    distances = pdist(Cosine(scaling=scaling).fit_transform(X), "sqeuclidean")
    np.testing.assert_allclose(distances / 2, pdist(oracle(X), "cosine"), atol=1e-12)


def test_standardising_keeps_a_far_column_and_drops_rounding_noise(make_data):
    X, _ = make_data()
    output = Euclidean(scaling="standard").fit_transform(np.column_stack([X[:, 0] + 1e10, X[:, 1] * 0.1 / X[:, 1]]))
    np.testing.assert_allclose(output, np.column_stack([scale(X[:, 0]), np.zeros(len(X))]), atol=1e-5)


def test_the_scaling_is_chosen_by_validation():
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    X = np.column_stack([y + 0.1 * rng.normal(size=90), rng.normal(size=(90, 4))])
    assert Euclidean().fit(X * [100, 1, 1, 1, 1], y).chosen_ == {"scaling": "none"}
    assert Euclidean().fit(X * [0.01, 1, 1, 1, 1], y).chosen_["scaling"] != "none"


def test_inverse_covariance_is_the_mahalanobis_distance(make_data):
    X = make_data()[0] * [1e6, 1, 1, 1, 1, 1e-6]
    expected = pdist(X, "mahalanobis", VI=np.linalg.inv(np.cov(X.T, bias=True)))
    np.testing.assert_allclose(pdist(InverseCovariance().fit_transform(X)), expected)


@pytest.mark.parametrize("noise", [4, 100], ids=["tall", "wide"])
def test_whitening_agrees_with_pca_on_new_rows(make_data, noise):
    X, _ = make_data(noise=noise)
    ours = PCAWhitening(scaling="none", n_components=3).fit(X[:40]).transform(X[40:])
    theirs = PCA(3, whiten=True, svd_solver="full").fit(X[:40]).transform(X[40:])
    np.testing.assert_allclose(np.abs(ours), np.abs(theirs) * np.sqrt(40 / 39))


def test_the_rbf_map_is_exact_against_its_landmarks(make_data):
    X, _ = make_data()
    Z = Euclidean(scaling="none", kernel="rbf", kernel_width=0.5).fit(X[:40]).transform(X)
    gamma = 1 / (0.5**2 * 2 * X[:40].var(0).sum())
    np.testing.assert_allclose(Z @ Z[:40].T, rbf_kernel(X, X[:40], gamma), atol=1e-8)
    assert Euclidean(kernel="rbf", landmarks=7).fit_transform(X).shape[1] == 7


def test_the_chi2_map():
    X = np.random.default_rng(0).poisson(2, (30, 5))
    expected = AdditiveChi2Sampler(sample_steps=2).fit_transform(X / X.max())
    np.testing.assert_allclose(Euclidean(scaling="none", kernel="chi2").fit_transform(X), expected, atol=1e-12)


def test_subspace_iteration_finds_the_leading_eigenpairs():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(1600, 200)) / np.arange(1, 201)).astype(np.float32)
    values, vectors = leading_eigen(gram(X), 10, rng)
    left, singular, _ = np.linalg.svd(X, full_matrices=False)
    np.testing.assert_allclose(values, singular[:10] ** 2, rtol=1e-4)
    np.testing.assert_allclose(np.abs(vectors.T @ left[:, :10]), np.eye(10), atol=1e-3)
