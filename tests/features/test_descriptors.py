from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from metricstudio import compare
from metricstudio.core.errors import InputError
from metricstudio.features.encode import make_encoder
from metricstudio.features.settings import FeatureSettings

NAMES = ["pixels", "gradients", "colour", "gradients+colour", "fisher"]


def encoded(dataset, *name, **options):
    rows = np.arange(len(dataset))
    encoder = make_encoder(dataset, FeatureSettings(*name, **options)).fit(dataset, rows)
    return encoder, encoder.transform(dataset, rows)


@pytest.mark.parametrize("name", NAMES)
def test_each_descriptor_tells_patterns_apart(pictures, name):
    result = compare(pictures(colour=True), "euclidean", features=name, folds=2)
    assert result.to_dict()["runs"][0]["metrics"]["error"] == 0
    assert result.notes[-1].startswith("Features: ")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("size", [(1, 1), (200, 2), (30, 30)])
def test_odd_and_blank_images_give_finite_vectors(pictures, name, size):
    dataset = pictures(2, 2, size=size)
    for path in dataset.images[: 4 if size == (30, 30) else 1]:
        Image.new("L", size).save(path)
    assert np.isfinite(encoded(dataset, name)[1]).all()


@pytest.mark.parametrize(
    ("size", "colour", "kind"),
    [
        ((8, 8), False, "Pixels"),
        ((28, 28), False, "Gradients"),
        ((300, 200), True, "GradientsAndColour"),
        ((48, 128), True, "ColourStripes"),
    ],
)
def test_the_default_follows_size_and_colour(pictures, size, colour, kind):
    assert type(encoded(pictures(2, 2, size, colour))[0].descriptor_).__name__ == kind


def test_grey_saved_as_rgb_counts_as_grey(pictures):
    dataset = pictures(2, 2)
    for path in dataset.images:
        Image.open(path).convert("RGB").save(path, "JPEG")
    assert not encoded(dataset)[0].descriptor_.frame.colour


def test_pixels_are_exact_and_the_crop_is_central(pictures):
    dataset = pictures(2, 2, colour=True)
    levels = np.asarray(Image.open(dataset.images[0]))
    encoder, X = encoded(dataset, "pixels")
    np.testing.assert_array_equal(256 * X[0].reshape(encoder.image_shape_), levels)
    encoder, X = encoded(dataset, "pixels", crop=0.5)
    np.testing.assert_array_equal(256 * X[0].reshape(encoder.image_shape_), levels[10:30, 8:24])
    assert encoded(dataset, "pixels", size=10)[0].image_shape_ == (10, 8, 3)


def test_mixed_sizes_and_modes_share_a_frame(pictures):
    sets = [pictures(1, 1, size, colour) for size, colour in [((90, 60), True), ((50, 41), False), ((99, 70), True)]]
    mixed = replace(sets[0], labels=np.zeros(3, np.int32), images=tuple(each.images[0] for each in sets))
    assert encoded(mixed, "pixels")[0].image_shape_ == (48, 64, 3)


@pytest.mark.parametrize("name", ["pixels", "gradients+colour", "fisher"])
def test_mirror_averaging_makes_a_flip_invisible(pictures, name):
    dataset = pictures(2, 2, colour=True)
    Image.open(dataset.images[0]).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(dataset.images[1])
    plain, mirrored = (encoded(dataset, name, mirror=mirror, size=40)[1] for mirror in (False, True))
    assert np.linalg.norm(plain[0] - plain[1]) > 0.1
    np.testing.assert_allclose(mirrored[0], mirrored[1], atol=1e-3)


def test_stripes_see_where_a_colour_is_in_height_only(pictures):
    dataset = pictures(1, 3)
    halves = np.zeros((60, 60, 3), np.uint8)
    halves[:30, :30], halves[30:, 30:] = (255, 0, 0), (0, 0, 255)
    for path, image in zip(dataset.images, [halves, halves[:, ::-1], halves[::-1]], strict=True):
        Image.fromarray(image).save(path)
    X = encoded(dataset, "colour")[1]
    assert np.linalg.norm(X[0] - X[1]) < 0.5 * np.linalg.norm(X[0] - X[2])


def test_a_model_can_stand_for_the_descriptor(tmp_path):
    assert FeatureSettings("owner/model") == FeatureSettings("pretrained", model="owner/model")
    assert FeatureSettings(str(tmp_path)).model == str(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "fischer"}, "fisher, pretrained, or a model's name"),
        ({"preset": "paper"}, "only with fisher"),
        ({"name": "colour", "model": "a/b"}, "only with pretrained"),
        ({"name": "a/b", "model": "c/d"}, "one model"),
        ({"crop": 0}, "crop must be"),
    ],
)
def test_wrong_settings_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        FeatureSettings(**options)
