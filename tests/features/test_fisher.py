import numpy as np
import pytest
from scipy import ndimage
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture

from metricstudio import load_dataset
from metricstudio.features import sift
from metricstudio.features.album import Album
from metricstudio.features.choice import choose_descriptor
from metricstudio.features.mixture import Mixture
from metricstudio.features.orientations import orientation_planes
from metricstudio.features.settings import FeatureSettings


def as_sklearn(mixture):
    gmm = GaussianMixture(len(mixture.weights_), covariance_type="diag")
    gmm.weights_, gmm.means_, gmm.covariances_ = mixture.weights_, mixture.means_, mixture.variances_
    gmm.precisions_cholesky_ = mixture.variances_**-0.5
    return gmm


def oracle(points, mixture):
    """scikit-image also gives weight terms, and its variance terms have the other sign."""
    terms = fisher_vector(points.astype(np.float64), as_sklearn(mixture), improved=True)
    terms = terms[len(mixture.weights_) :].reshape(2, -1) * [[1], [-1]]
    return terms.ravel() / np.linalg.norm(terms)


def slow_planes(image, bins):
    padded = np.pad(image.astype(float), 1, mode="edge")
    down, across = padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]
    gaps = (np.arctan2(down, across)[..., None] * bins / (2 * np.pi) - np.arange(bins)) % bins
    return np.hypot(down, across)[..., None] * np.maximum(1 - np.minimum(gaps, bins - gaps), 0)


@pytest.mark.parametrize("shape", [(9, 13), (1, 5), (5, 1), (2, 2)])
def test_orientation_planes_match_arctan(shape):
    image = np.random.default_rng(0).integers(0, 256, shape).astype(np.float32)
    np.testing.assert_allclose(orientation_planes(image, 12), slow_planes(image, 12), atol=0.1)


def test_dense_sift_matches_one_patch_at_a_time():
    image = np.random.default_rng(0).uniform(0, 255, (41, 33)).astype(np.float32)
    planes = slow_planes(ndimage.gaussian_filter(image, 0.5, mode="nearest", radius=1), 8)
    planes, corners = np.pad(planes, ((6, 6), (6, 6), (0, 0)), mode="edge"), sift.grid(image.shape, 3)
    triangle, expected = 6 - np.abs(np.arange(-5, 6)), []
    for top, left in corners:
        cells = []
        for i, j in np.ndindex(4, 4):
            around = planes[top + 6 * i + 4 :][:11, left + 6 * j + 4 :][:, :11]
            window = np.exp(-((i - 1.5) ** 2 + (j - 1.5) ** 2) / 8)
            cells.append(window * np.einsum("y,x,yxb->b", triangle, triangle, around))
        clipped = np.minimum(np.ravel(cells) / np.linalg.norm(cells), 0.2)
        expected.append(np.sqrt(clipped / clipped.sum()))
    assert corners.min() >= 0 and (corners.max(axis=0) + 24 <= image.shape).all()
    np.testing.assert_allclose(sift.root_sift(sift.pooled_cells(image), corners), expected, atol=1e-4)


@pytest.mark.parametrize("components", [2, 7, 32])
def test_encoding_agrees_with_scikit_image(components):
    rng = np.random.default_rng(components)
    points = (rng.standard_normal((3000, 9)) + rng.integers(0, 3, (3000, 9))).astype(np.float32)
    mixture = Mixture.fit(points[:2000], components, rng)
    ours = mixture.fisher_vector(mixture.moments(points[2000:]))
    np.testing.assert_allclose(ours, oracle(points[2000:], mixture), atol=1e-3)


def test_scikit_learns_em_finds_little_to_improve():
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 2, (40, 6))
    points = (centres[rng.integers(40, size=6000)] + rng.normal(0, 0.7, (6000, 6))).astype(np.float32)
    ours = as_sklearn(Mixture.fit(points, 16, rng))
    start = {"weights_init": ours.weights_, "means_init": ours.means_, "precisions_init": 1 / ours.covariances_}
    theirs = GaussianMixture(16, covariance_type="diag", random_state=0, **start).fit(points.astype(float))
    assert ours.score(points) > theirs.score(points) - 0.02


def test_a_face_agrees_with_scikit_image(real_data):
    album = Album(load_dataset(real_data / "orl"))
    descriptor = choose_descriptor(album, np.arange(0, 300, 25), FeatureSettings("fisher"), 0)
    image = descriptor.load(album.dataset.images[-1])
    expected = oracle(np.concatenate(list(descriptor.points(image))), descriptor.mixture_)
    assert descriptor.describe(image[None])[0] @ expected > 0.9999


def test_the_paper_preset_has_the_papers_length(pictures):
    album = Album(pictures(2, 6, size=(64, 64)))
    descriptor = choose_descriptor(album, np.arange(12), FeatureSettings("fisher", "paper"), 0)
    assert album.vectors(descriptor, np.arange(1)).shape == (1, 67_584)
    assert [level.shape[0] for level in sift.pyramid(np.zeros((160, 128)))] == [160, 113, 80, 57, 40]
