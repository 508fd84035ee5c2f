"""Compiled steps of hashed search. Codes are tiles of shape (tile, 16-bit word, CODE_TILE)."""

import math

import numpy as np

from metricstudio.core.jit import kernel
from metricstudio.search.layout import CODE_TILE
from metricstudio.search.simd import at_most, count_bits, hamming_tile, lowest_bit

_BEYOND = 2**15 - 1  # the distance of the lanes that pad the last tile
_SAMPLE_HITS = 24  # short-listed items expected in the sample that estimates the radius


@kernel
def _radius_holding(distances: np.ndarray, tiles: int, wanted: int, bits: int) -> int:
    """The least radius that holds `wanted` items of the first `tiles` tiles."""
    low, high = 0, bits
    while low < high:
        middle, inside = (low + high) >> 1, 0
        for tile in range(tiles):
            inside += count_bits(at_most(distances, tile, middle))
        if inside >= wanted:
            high = middle
        else:
            low = middle + 1
    return low


@kernel
def shortlist(
    tiles: np.ndarray,
    items: int,
    codes: np.ndarray,
    distances: np.ndarray,
    hits: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    differing: np.ndarray,
) -> None:
    """Fill each query's row of `slots` with the nearest codes, equal ones in slot order, and `differing` to match.

    The slots are shuffled, so the first tiles are a fair sample. They give a radius that should hold the short
    list; whatever lies within it is collected, and a counting sort makes the exact cut.
    `distances`, `hits` and `starts` are scratch space.
    """
    count, size, bits = len(tiles), slots.shape[1], 16 * codes.shape[1]
    sample = _SAMPLE_HITS * items // (size * CODE_TILE) + 1
    expected = size * sample * CODE_TILE / items
    wanted = int(expected + math.sqrt(expected))
    if sample >= count:
        sample, wanted = count, size
    for query in range(len(codes)):
        for tile in range(count):
            hamming_tile(tiles, tile, codes, query, distances)
        for lane in range(items - (count - 1) * CODE_TILE, CODE_TILE):
            distances[count - 1, lane] = _BEYOND
        radius = _radius_holding(distances, sample, wanted, bits)
        while True:
            # Tiles with a hit are listed without a branch, which the processor could not predict.
            busy = inside = 0
            for tile in range(count):
                mask = at_most(distances, tile, radius)
                hits[busy] = tile
                busy += mask != 0
                inside += count_bits(mask)
            if inside >= size:
                break
            radius += 1

        for distance in range(radius + 2):
            starts[distance] = 0
        found = count
        for entry in range(busy):
            tile = hits[entry]
            # Once the list could be filled, a later item has to be strictly nearer to get in.
            mask = at_most(distances, tile, radius - (found - count >= size))
            while mask:
                lane = lowest_bit(mask)
                mask &= mask - 1
                hits[found] = tile * CODE_TILE + lane
                found += 1
                starts[distances[tile, lane] + 1] += 1

        for distance in range(radius):
            starts[distance + 1] += starts[distance]
        for entry in range(count, found):
            slot = hits[entry]
            distance = distances[slot // CODE_TILE, slot % CODE_TILE]
            place = starts[distance]
            starts[distance] += 1
            if place < size:
                slots[query, place], differing[query, place] = slot, distance


@kernel
def all_distances(
    tiles: np.ndarray, codes: np.ndarray, slots: np.ndarray, distances: np.ndarray, table: np.ndarray
) -> None:
    """table[query, i] = the Hamming distance to the code in `slots[i]`. `distances` is scratch space."""
    flat = distances.reshape(-1)
    for query in range(len(codes)):
        for tile in range(len(tiles)):
            hamming_tile(tiles, tile, codes, query, distances)
        for column in range(len(slots)):
            table[query, column] = flat[slots[column]]
