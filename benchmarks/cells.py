"""CellIndex beside faiss's approximate indexes, each at its fastest setting that reaches a recall.

Run it through `python -m benchmarks.search`.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import faiss
import numpy as np

from benchmarks.common import print_table, timed
from benchmarks.search_data import Problem
from metricstudio import CellIndex, ExactIndex

KS, TARGETS = (1, 10), (0.95, 0.99)
COUNTS = sorted({round(2 ** (step / 5)) for step in range(51)})  # 1 to 1,024: probes, or HNSW's efSearch
RECALLS = [round(1 - miss, 4) for miss in np.geomspace(0.15, 0.003, 25)]
REFINED = {1: (32, 16, 8, 4, 2), 10: (8, 4, 2.5, 1.5)}  # candidates for each neighbour
LARGE = 200_000  # faiss trains on no more rows, and a gallery past this has one HNSW graph
# A dial short of the recall is left once it is this much slower than its family's best, or than faiss's.
HOPELESS, OUTCLASSED = 1.3, 5
OURS = "CellIndex"

Search = Callable[[np.ndarray], np.ndarray]


class Point(NamedTuple):
    seconds: float
    recall: float
    name: str
    build_seconds: float
    search: Search


@dataclass
class Dial:
    """One index with one setting left to turn. Later `values` are slower and find more."""

    name: str  # with {} for the value
    values: Sequence[float]
    search: Callable[[float, np.ndarray], np.ndarray]
    build_seconds: float
    tried: dict[int, Point] = field(default_factory=dict)

    def at(self, step: int, problem: Problem, exact: np.ndarray) -> Point:
        if step not in self.tried:
            search = partial(self.search, self.values[step])
            search(problem.queries[:1])
            seconds, rows = timed(partial(search, problem.queries), repeats=1, warm_up=False)
            name = self.name.format(self.values[step])
            self.tried[step] = Point(seconds, problem.recall(rows, exact), name, self.build_seconds, search)
        return self.tried[step]

    def reaching(self, target: float, problem: Problem, exact: np.ndarray, limit: float) -> Point | None:
        """The first value that reaches the recall, unless one that falls short already takes `limit` seconds."""
        low, high = 0, len(self.values)
        while low < high:
            step = min(low + 4, (low + high) // 2)
            point = self.at(step, problem, exact)
            if point.recall >= target:
                high = step
            elif point.seconds > limit and high == len(self.values):
                return None
            else:
                low = step + 1
        return self.tried.get(high)


def faiss_factories(items: int, width: int) -> Iterator[tuple[str, str]]:
    """Families and their indexes. Fast-scan codes take 4 bits for every dimension, or for every two."""
    lists = [2 ** round(math.log2(factor * math.sqrt(items))) for factor in (1, 2, 0.5, 4)]
    yield from (
        ("IVF-Flat", f"IVF{count},Flat") for count in (lists if items <= LARGE else lists[:2] + lists[3:])
    )
    for count, parts in product(lists[:3] if items <= LARGE else lists[:2], (width // 2, width)):
        yield "IVF-PQ fast-scan", f"IVF{count},PQ{parts}x4fs,RFlat"
    yield from (("HNSW", f"HNSW{links}") for links in ((16, 8, 32) if items <= LARGE else (16,)))


def faiss_dials(factory: str, gallery: np.ndarray) -> dict[int, list[Dial]]:
    """Build one index; for each k, its dials."""
    index, space = faiss.index_factory(gallery.shape[1], factory), faiss.ParameterSpace()
    training = np.ascontiguousarray(gallery[:: -(-len(gallery) // LARGE)])
    seconds, _ = timed(lambda: (index.train(training), index.add(gallery)), repeats=1, warm_up=False)
    current = [""]

    def search(settings: str, k: int, value: float, queries: np.ndarray) -> np.ndarray:
        if current[0] != (wanted := settings.format(value)):
            space.set_index_parameters(index, wanted)
            current[0] = wanted
        return index.search(queries, k)[1]

    def dials(k: int) -> list[Dial]:
        settings = ["efSearch={}" if "HNSW" in factory else "nprobe={}"]
        if "RFlat" in factory:
            settings = [f"nprobe={{}},k_factor_rf={factor}" for factor in REFINED[k]]
        return [Dial(f"{factory} {one}", COUNTS, partial(search, one, k), seconds) for one in settings]

    return {k: dials(k) for k in KS}


def our_dials(gallery: np.ndarray) -> dict[int, list[Dial]]:
    CellIndex(probes=1).fit(gallery[:5000]).kneighbors(gallery[:1])  # loads the compiled kernels
    seconds, index = timed(partial(CellIndex().fit, gallery), repeats=2, warm_up=False)

    def search(option: str, k: int, value: float, queries: np.ndarray) -> np.ndarray:
        index.probes, index.recall = (value, None) if option == "probes" else (None, value)
        index.n_neighbors = k
        return index.kneighbors(queries, k)[1]

    ladders: dict[str, Any] = {"recall": RECALLS, "probes": COUNTS}
    return {
        k: [
            Dial(f"{name}={{}}", values, partial(search, name, k), seconds)
            for name, values in ladders.items()
        ]
        for k in KS
    }


def retimed(point: Point, queries: np.ndarray, repeats: int) -> Point:
    time.sleep(0.05)  # the other library's threads stop spinning
    return point._replace(seconds=timed(partial(point.search, queries), repeats, warm_up=False)[0])


def latency(search: Search, queries: np.ndarray) -> float:
    """The median time of one query alone."""
    return float(np.median([timed(partial(search, query[None]), 1, False)[0] for query in queries[:300]]))


def measure(title: str, problem: Problem) -> None:
    gallery, queries, _ = problem
    exact = ExactIndex().fit(gallery).kneighbors(queries, max(KS))[1]
    # Zeros leave the distances as they are, and let faiss pair the dimensions.
    even = Problem(*(np.pad(X, [(0, 0), (0, X.shape[1] % 2)]) for X in (gallery, queries)))
    found: dict[tuple[int, float], dict[str, list[Point]]] = {goal: {} for goal in product(KS, TARGETS)}

    def sweep(family: str, dials: dict[int, list[Dial]], problem: Problem) -> None:
        for (k, target), families in found.items():
            points = families.setdefault(family, [])
            for dial in dials[k]:
                peers = [some[0].seconds for name, some in families.items() if some and name != OURS]
                limit = min(
                    HOPELESS * points[0].seconds if points else math.inf,
                    OUTCLASSED * min(peers, default=math.inf),
                )
                if point := dial.reaching(target, problem, exact[:, :k], limit):
                    points[:] = sorted([*points, point], key=lambda point: point.seconds)[:3]

    ours = our_dials(gallery)
    sweep(OURS, ours, problem)
    for family, factory in faiss_factories(*even.gallery.shape):
        sweep(family, faiss_dials(factory, even.gallery), even)

    table, asked = [], []
    for (k, target), families in found.items():
        best = {}
        for family, points in families.items():
            some = queries if family == OURS else even.queries
            if points:
                point = min(
                    (retimed(point, some, 5 if point.seconds < 0.1 else 2) for point in points),
                    key=lambda point: point.seconds,
                )
                best[family] = point, latency(point.search, some)
        peer = min(
            (point for family, (point, _) in best.items() if family != OURS), key=lambda point: point.seconds
        )
        for family, (point, alone) in best.items():
            ratios = [
                f"{peer.seconds / point.seconds:.1f}x",
                f"{peer.build_seconds / point.build_seconds:.1f}x",
            ]
            figures = [
                f"{point.recall:.4f}",
                f"{1000 * point.seconds:.2f}",
                ratios[0],
                f"{point.build_seconds:.3f}",
                ratios[1],
            ]
            table.append([k, target, family, point.name, *figures, f"{1e6 * alone:.0f}"])
        seconds, rows = timed(partial(ours[k][0].search, target, queries))
        asked.append([k, target, f"{problem.recall(rows, exact[:, :k]):.4f}", f"{1000 * seconds:.2f}"])
    header = [
        "k",
        "Target",
        "Index",
        "Setting",
        "Recall",
        "ms",
        "Against best faiss",
        "Build s",
        "Against that index",
    ]
    print_table(title, [*header, "One query, µs"], table)
    print_table("CellIndex(recall=target, n_neighbors=k), not swept", ["k", "Target", "Recall", "ms"], asked)
