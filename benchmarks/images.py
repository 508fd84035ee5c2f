"""Image features: the speed of Fisher vectors, the cache, and errors on MNIST and ORL.

python -m benchmarks.images [speed] [cache] [mnist] [orl]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common import data_folder, mnist, print_table, timed
from metricstudio import FeatureSettings, compare, load_dataset
from metricstudio.core.parallel import map_blocks, serial_blas
from metricstudio.features import sift
from metricstudio.features.album import Album
from metricstudio.features.choice import choose_descriptor
from metricstudio.features.encode import make_encoder
from metricstudio.features.fisher import PRESETS, FisherVectors

# OpenCV's cells are 1.5 times a keypoint's size wide.
_KEYPOINT_SIZE = sift.PATCH / 4 / 1.5


def peer_encoder(descriptor: FisherVectors):
    """OpenCV's SIFT on the same pyramid and grid, then scikit-image's encoder with the same PCA and mixture."""
    import cv2
    from skimage.feature import fisher_vector
    from sklearn.mixture import GaussianMixture

    cv2.setNumThreads(1)  # like ours, it gets an image a core
    mixture = descriptor.mixture_
    gmm = GaussianMixture(len(mixture.weights_), covariance_type="diag")
    gmm.weights_, gmm.means_, gmm.covariances_ = (
        values.astype(np.float32) for values in (mixture.weights_, mixture.means_, mixture.variances_)
    )
    gmm.precisions_cholesky_ = gmm.covariances_**-0.5
    turned = np.arange(sift.LENGTH).reshape(16, 8)[:, -np.arange(8)].ravel()  # OpenCV's angles run the other way
    centre, axes, grids = descriptor.centre_[turned], descriptor.axes_[turned], {}
    for level in sift.pyramid(np.zeros(descriptor.frame.shape)):
        centres = sift.grid(level.shape, descriptor.stride) + sift.PATCH / 2
        keypoints = [cv2.KeyPoint(x, y, _KEYPOINT_SIZE, 0) for y, x in centres]
        grids[level.shape] = keypoints, (centres / level.shape - 0.5).astype(np.float32)

    def encode(image: np.ndarray) -> np.ndarray:
        points = []
        for shape, (keypoints, places) in grids.items():
            found = cv2.SIFT_create().compute(cv2.resize(image, shape[::-1]), keypoints)[1]
            rooted = np.sqrt(found / np.maximum(found.sum(axis=1, keepdims=True), 1))
            points.append(np.hstack([(rooted - centre) @ axes, places]))
        return fisher_vector(np.concatenate(points), gmm, improved=True)

    return encode


def milliseconds_each(encode, images: np.ndarray) -> float:
    with serial_blas():
        seconds, _ = timed(lambda: map_blocks(lambda block: encode(images[block.start]), len(images), 1))
    return 1000 * seconds / len(images)


def speed() -> None:
    album, rows, table = Album(load_dataset(data_folder() / "lfw" / "faces")), np.arange(200), []
    for preset in PRESETS:
        descriptor = choose_descriptor(album, rows, FeatureSettings("fisher", preset), 0)
        images = np.stack([descriptor.load(path) for path in album.paths(rows[:64])])
        ours = milliseconds_each(lambda image, of=descriptor: of.describe(image[None]), images)
        theirs = milliseconds_each(peer_encoder(descriptor), images[:8])
        table.append([preset, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}x"])
    header = ["Preset", "metricstudio", "OpenCV + scikit-image", "Speed-up"]
    print_table("Milliseconds a 128 x 160 face, on all cores", header, table)


def cache() -> None:
    dataset, table = load_dataset(data_folder() / "orl"), []
    for name in ("gradients", "fisher"):
        make_encoder(dataset, FeatureSettings(name, size=32)).fit(dataset, np.arange(20))  # compiles
        table.append([name])
        for _ in range(2):
            start = time.perf_counter()
            make_encoder(dataset, FeatureSettings(name)).fit(dataset, np.arange(len(dataset)))
            table[-1].append(f"{time.perf_counter() - start:.2f}")
    print_table("Seconds to prepare ORL's 400 images", ["Features", "First run", "Second run"], table)


def write_mnist(folder: Path) -> None:
    """As train/DIGIT/NUMBER.png and test/DIGIT/NUMBER.png."""
    data = mnist()
    for part, images, labels in (("train", *data[:2]), ("test", *data[2:])):
        for digit in range(10):
            (folder / part / str(digit)).mkdir(parents=True)
        for number, (image, digit) in enumerate(zip(images, labels, strict=True)):
            picture = Image.fromarray(image.reshape(28, 28).astype(np.uint8))
            picture.save(folder / part / str(digit) / f"{number:05}.png")


def errors(folder: Path, features: str, **protocol: int) -> list[str]:
    result = compare(load_dataset(folder), ["euclidean", "kissme", "qcsml"], features=features, **protocol)
    return [features, *(f"{100 * run['metrics']['error']:.2f}" for run in result.to_dict()["runs"])]


_METHODS = ["Features", "Euclidean", "KISSME", "QCSML"]


def digits() -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_mnist(Path(folder))
        print_table("MNIST as an image folder: 1-NN error, %", _METHODS, [errors(Path(folder), "auto")])


def orl() -> None:
    table = [errors(data_folder() / "orl", name, train_size=200, repeats=10) for name in ("auto", "fisher")]
    print_table("ORL, five training images a person: 1-NN error over 10 splits, %", _METHODS, table)


if __name__ == "__main__":
    parts = {"speed": speed, "cache": cache, "mnist": digits, "orl": orl}
    with tempfile.TemporaryDirectory() as home:
        os.environ["METRICSTUDIO_HOME"] = home  # an empty cache
        for name in sys.argv[1:] or parts:
            parts[name]()
