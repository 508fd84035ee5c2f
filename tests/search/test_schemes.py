"""The defining properties of spectral, multidimensional spectral and spherical hashing."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from metricstudio import HashIndex, InputError
from metricstudio.search.hashing import OwnDistance
from metricstudio.search.schemes import OWN_DISTANCE, SCHEMES

RNG = np.random.default_rng(0)
BOX = RNG.uniform(size=(4000, 3)) * [3.3, 2, 0.2]
CLOUD = RNG.normal(size=(1500, 24)) * np.linspace(2, 1, 24)


def bits_of(index, X):
    return np.unpackbits(index.codes(X), axis=1, count=index.bits, bitorder="little").astype(int)


def test_spectral_bits_are_the_slowest_waves_of_a_turned_box():
    turned = BOX @ np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0] + 7
    bits = bits_of(HashIndex("spectral", bits=5).fit(turned), turned)
    # Half periods: 3.3, 1.65 and 1.1 along the first side, 2 and 1 along the second; 0.2 is too short.
    waves = np.cos(np.pi * (BOX / [3.3, 2, 0.2])[:, [0, 0, 0, 1, 1]] * [1, 2, 3, 1, 2]) > 0
    assert (np.abs((bits == waves).mean(axis=0) - 0.5) > 0.46).all()
    assert np.abs(bits.mean(axis=0) - 0.5).max() < 0.05


def test_mdsh_keeps_the_spectral_bits_and_weighs_slow_waves_most():
    index = HashIndex("mdsh", bits=5).fit(BOX)
    np.testing.assert_array_equal(index.codes(BOX), HashIndex("spectral", bits=5).fit(BOX).codes(BOX))
    frequencies = np.array([1 / 3.3, 2 / 3.3, 3 / 3.3, 1 / 2, 2 / 2])
    np.testing.assert_allclose(index.coder_.hash.eigenvalues, 0.1 ** (frequencies**2), rtol=0.15)


def test_mdsh_distance_is_the_affinity_of_every_product_of_bits_across_axes():
    X = CLOUD[:60, :4]
    index = HashIndex("mdsh", bits=9, rerank=False).fit(X)
    signs, hash = 2 * bits_of(index, X) - 1, index.coder_.hash
    affinity = np.zeros((60, 60))
    for count in range(1, 5):
        for chosen in map(list, combinations(range(9), count)):
            if len(set(hash.axes[chosen])) == count:
                product = signs[:, chosen].prod(axis=1)
                affinity += hash.eigenvalues[chosen].prod() * np.outer(product, product)
    shares = ((1 + affinity) / (1 + affinity[0, 0])).clip(0)
    np.testing.assert_allclose(np.exp(-index.ranking(X)), shares, atol=1e-5)


def test_spheres_hold_half_of_the_rows_and_pairs_of_them_a_quarter():
    index = HashIndex("spherical", bits=32).fit(CLOUD)
    bits, coder = bits_of(index, CLOUD), index.coder_
    to_pivots = cdist(CLOUD, coder.hash.pivots.T + coder.frame.centre)
    assert np.mean(bits == (to_pivots <= np.median(to_pivots, axis=0))) > 0.999
    excess = (bits.T @ bits)[np.triu_indices(32, 1)] / (len(CLOUD) / 4) - 1
    assert np.abs(excess).mean() <= 0.1 and excess.std() <= 0.15


def test_spherical_distance_is_differing_over_common_bits(either_path):
    index = HashIndex("spherical", bits=40, rerank=False).fit(CLOUD[:200])
    bits = bits_of(index, CLOUD[:200])
    expected = cdist(bits, bits, "cityblock") / (bits @ bits.T + 0.1)
    np.testing.assert_allclose(index.ranking(CLOUD[:200]), expected, rtol=1e-6)


@pytest.mark.parametrize("hashing", OWN_DISTANCE)
@pytest.mark.parametrize(("items", "bits"), [(1, 3), (64, 1), (150, 17), (700, 64), (300, 260)])
def test_own_distances_give_a_plain_sort_of_the_pairs(hashing, items, bits, either_path):
    gallery, queries, k = CLOUD[:items], CLOUD[-12:], min(items, 6)
    alone = HashIndex(hashing, bits, rerank=False).fit(gallery)
    pairs = alone.pair_distances(queries.repeat(items, axis=0), np.tile(gallery, (12, 1))).reshape(12, items)
    table = alone.ranking(queries)
    np.testing.assert_allclose(table, pairs, rtol=1e-5, atol=1e-6)
    order = alone.shuffled_[np.argsort(table[:, alone.shuffled_], kind="stable")]
    np.testing.assert_array_equal(alone.kneighbors(queries, k), (np.sort(table)[:, :k], order[:, :k]))

    index = HashIndex(hashing, bits).fit(gallery)
    short = np.take_along_axis(cdist(queries, gallery), order[:, : max(k, index.shortlist_size)], axis=1)
    np.testing.assert_allclose(index.kneighbors(queries, k)[0], np.sort(short)[:, :k])


@pytest.mark.parametrize("hashing", SCHEMES)
def test_damaged_hash_functions_are_refused(hashing):
    coder = HashIndex(hashing, bits=8).fit(BOX).coder_
    assert isinstance(coder.hash, OwnDistance) == (hashing in OWN_DISTANCE)
    for name in coder.hash.__dataclass_fields__:
        damaged = replace(coder.hash, **{name: getattr(coder.hash, name)[..., 1:]})
        with pytest.raises(InputError, match="hash functions do not turn"):
            HashIndex(hashing, bits=8).fit(BOX, coder=replace(coder, hash=damaged))
