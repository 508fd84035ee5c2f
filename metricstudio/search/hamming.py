"""Hamming distances to a gallery of binary codes."""

import math

import numpy as np

from metricstudio.search.layout import CODE_TILE, aligned_zeros


class CodeTable:
    """Packed codes in shuffled slots: slot i holds the code of row `shuffled[i]`.

    With `small`, a method uses plain NumPy, to the same result.
    """

    def __init__(self, codes: np.ndarray, shuffled: np.ndarray) -> None:
        self.codes, self.shuffled = codes, shuffled
        self._slot_of_row = np.empty(len(codes), np.uint32)
        self._slot_of_row[shuffled] = np.arange(len(codes))
        count = math.ceil(len(codes) / CODE_TILE)
        words = _as_words(codes.take(shuffled, axis=0), count * CODE_TILE)
        self._tiles = aligned_zeros((count, words.shape[1], CODE_TILE), np.int16)
        self._tiles[:] = words.reshape(count, CODE_TILE, -1).transpose(0, 2, 1)

    def nearest(self, codes: np.ndarray, size: int, small: bool) -> tuple[np.ndarray, np.ndarray]:
        """The distances and slots of the `size` nearest to each of `codes`, equal ones in slot order."""
        if small:
            table = differing_bits(codes[:, None], self.codes[self.shuffled])
            slots = np.argsort(table, kind="stable")[:, :size]
            return np.take_along_axis(table, slots, axis=1), slots
        from metricstudio.search.hash_kernels import shortlist

        words, items = _as_words(codes, len(codes)), len(self.codes)
        hits, starts = (
            np.empty(len(self._tiles) + items, np.int64),
            np.empty(16 * words.shape[1] + 2, np.int64),
        )
        slots, differing = np.empty((len(codes), size), np.int64), np.empty((len(codes), size), np.int16)
        shortlist(self._tiles, items, words, self._scratch(), hits, starts, slots, differing)
        return differing, slots

    def distances(self, codes: np.ndarray, small: bool) -> np.ndarray:
        """The (codes, rows) table of distances, as float32."""
        if small:
            return differing_bits(codes[:, None], self.codes).astype(np.float32)
        from metricstudio.search.hash_kernels import all_distances

        table = np.empty((len(codes), len(self.codes)), np.float32)
        all_distances(self._tiles, _as_words(codes, len(codes)), self._slot_of_row, self._scratch(), table)
        return table

    def _scratch(self) -> np.ndarray:
        return aligned_zeros((len(self._tiles), CODE_TILE), np.int16)


def differing_bits(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Hamming distance between packed codes, which lie along the last axis."""
    return np.bitwise_count(first ^ second).sum(axis=-1, dtype=np.int16)


def _as_words(codes: np.ndarray, rows: int) -> np.ndarray:
    """Bytes as 16-bit words, padded with zeros to `rows` rows."""
    words = np.zeros((rows, math.ceil(codes.shape[1] / 2)), np.int16)
    words.view(np.uint8)[: len(codes), : codes.shape[1]] = codes
    return words
