"""Search speed and recall beside faiss, with equal threads: python -m benchmarks.search [DATA ...]"""

import sys
from functools import partial

import faiss
import numpy as np
from sklearn.decomposition import PCA

from benchmarks.common import Split, letter, mnist, print_table, timed
from metricstudio import KISSME, ExactIndex, HashIndex
from metricstudio.core.parallel import core_count, map_blocks, serial_blas
from metricstudio.search.schemes import SCHEMES
from metricstudio.search.mining import class_neighbours

BITS = 64


def synthetic() -> Split:
    """200,000 items and 2,000 queries around 500 centres in 32 dimensions."""
    rng = np.random.default_rng(0)
    labels = rng.integers(500, size=202_000)
    X = (rng.normal(size=(500, 32))[labels] + rng.normal(size=(len(labels), 32))).astype(np.float32)
    return Split(X[2000:], labels[2000:], X[:2000], labels[:2000])


def embedded(split: Split, transformer) -> Split:
    transformer.fit(split.train, split.train_labels)
    train, test = (
        np.ascontiguousarray(transformer.transform(X), np.float32) for X in (split.train, split.test)
    )
    return split._replace(train=train, test=test)


DATA = {
    "letter": lambda: embedded(letter(), KISSME()),
    "mnist": lambda: embedded(mnist(), KISSME()),
    "mnist-pca": lambda: embedded(mnist(), PCA(64, random_state=0)),
    "synthetic": synthetic,
}


def recall(split: Split, rows: np.ndarray, exact: np.ndarray) -> float:
    """The share of `rows` no farther than the exact k-th neighbour, so that ties count as found."""
    distances = np.linalg.norm(split.train[rows].astype(np.float64) - split.test[:, None], axis=2)
    return float(np.mean(distances <= exact[:, -1:] * (1 + 1e-9)))


def faiss_hashed(gallery: np.ndarray, shortlist: int, k: int) -> faiss.Index:
    index = faiss.IndexRefineFlat(faiss.IndexLSH(gallery.shape[1], BITS, True, True))
    index.k_factor = (shortlist + 0.5) / k  # faiss rounds k * k_factor down
    index.train(gallery)
    index.add(gallery)
    return index


def measure(name: str, split: Split) -> None:
    gallery, labels, queries, truth = split
    flat = faiss.IndexFlatL2(gallery.shape[1])
    flat.add(gallery)
    exact = ExactIndex().fit(gallery)
    hashed = {scheme: HashIndex(scheme, BITS).fit(gallery) for scheme in SCHEMES}
    table = []
    for k in (1, 10):
        distances = exact.kneighbors(queries, k)[0]
        lsh = faiss_hashed(gallery, hashed["hyperplanes"].shortlist_size, k)
        for peer_name, peer, ours in [("flat", flat, {"exact": exact}), ("LSH + refine", lsh, hashed)]:
            searches = {f"faiss {peer_name}": peer.search} | {
                key: index.kneighbors for key, index in ours.items()
            }
            results = {
                key: timed(partial(search, queries, k), warm_up=False) for key, search in searches.items()
            }
            for key, (seconds, (_, rows)) in results.items():
                ratio = results[f"faiss {peer_name}"][0] / seconds
                found, error = recall(split, rows, distances), np.mean(labels[rows[:, 0]] != truth)
                table.append(
                    [k, key, f"{1000 * seconds:.1f}", f"{ratio:.1f}x", f"{found:.3f}", f"{100 * error:.2f}"]
                )
    title = f"{name}: {len(queries):,} queries, gallery {len(gallery):,} x {gallery.shape[1]}, {core_count()} threads"
    print_table(title, ["k", "Search", "ms", "Against faiss", "Recall", "1-NN error"], table)
    seconds, _ = timed(lambda: class_neighbours(gallery, labels, 5, np.arange(10_000)), warm_up=False)
    print(f"Mining 5 neighbours of the own class and 5 of others for 10,000 anchors: {1000 * seconds:.0f} ms")
    for key, index in [("exact", exact), ("hashed", hashed["hyperplanes"])]:
        seconds, _ = timed(partial(rank_all, index, queries), repeats=2, warm_up=False)
        print(f"Ranking the whole gallery for every query, {key}: {1000 * seconds:.0f} ms")


def rank_all(index: ExactIndex | HashIndex, queries: np.ndarray) -> None:
    with serial_blas():
        map_blocks(lambda block: index.ranking(queries[block]).shape, len(queries), 64)


if __name__ == "__main__":
    faiss.omp_set_num_threads(core_count())
    for name in sys.argv[1:] or DATA:
        measure(name, DATA[name]())
