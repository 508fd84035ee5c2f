"""CellIndex beside faiss's approximate indexes, each at its fastest setting that reaches a recall.

Run it through `python -m benchmarks.search`.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from operator import attrgetter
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
SAMPLE = 1500  # queries that pick the finalists on a large gallery; twice as many on others
SECONDS = attrgetter("seconds")
OURS = "CellIndex"

Search = Callable[[np.ndarray], np.ndarray]


class Goal(NamedTuple):
    problem: Problem
    exact: np.ndarray  # each query's true neighbours
    recall: float

    def sampled(self) -> "Goal":
        """The same with fewer queries."""
        count = SAMPLE if len(self.problem.gallery) > LARGE else 2 * SAMPLE
        return Goal(self.problem._replace(queries=self.problem.queries[:count]), self.exact[:count], self.recall)


class Point(NamedTuple):
    seconds: float
    recall: float
    dial: "Dial"
    step: int

    def search(self, queries: np.ndarray) -> np.ndarray:
        return self.dial.search(self.dial.values[self.step], queries)


@dataclass(eq=False)
class Dial:
    """One index with one setting left to turn. Later `values` are slower and find more."""

    name: str  # with {} for the value
    values: Sequence[float]
    search: Callable[[float, np.ndarray], np.ndarray]
    build_seconds: float
    tried: dict[tuple[int, int], Point] = field(default_factory=dict)

    def at(self, step: int, goal: Goal) -> Point:
        queries, search = goal.problem.queries, partial(self.search, self.values[step])
        if (key := (step, len(queries))) not in self.tried:
            search(queries[:1])
            seconds, rows = timed(partial(search, queries), repeats=1, warm_up=False)
            self.tried[key] = Point(seconds, goal.problem.recall(rows, goal.exact), self, step)
        return self.tried[key]

    def reaching(self, goal: Goal, limit: float) -> Point | None:
        """The first value that reaches the recall, unless one that falls short already takes `limit` seconds."""
        low, high = 0, len(self.values)
        while low < high:
            point = self.at(min(low + 4, (low + high) // 2), goal)
            if point.recall >= goal.recall:
                high = point.step
            elif point.seconds > limit and high == len(self.values):
                return None
            else:
                low = point.step + 1
        return self.at(high, goal) if high < len(self.values) else None

    def confirmed(self, step: int, goal: Goal) -> Point | None:
        """The first value near `step` that reaches the recall on all the queries, timed with care."""
        while step and self.at(step, goal).recall >= goal.recall <= self.at(step - 1, goal).recall:
            step -= 1
        nearby = (self.at(later, goal) for later in range(len(self.values))[step : step + 5])
        if not (point := next((one for one in nearby if one.recall >= goal.recall), None)):
            return None
        time.sleep(0.05)  # the other library's threads stop spinning
        repeats = 7 if point.seconds < 0.05 else 3 if point.seconds < 0.3 else 1
        seconds, _ = timed(partial(point.search, goal.problem.queries), repeats, warm_up=False)
        return point._replace(seconds=min(seconds, point.seconds))


def faiss_factories(items: int, width: int) -> Iterator[tuple[str, str]]:
    """Families and their indexes. Fast-scan codes take 4 bits for every dimension, or for every two."""
    lists = [2 ** round(math.log2(factor * math.sqrt(items))) for factor in (1, 2, 0.5, 4)]
    yield from (("IVF-Flat", f"IVF{count},Flat") for count in (lists if items <= LARGE else lists[:2] + lists[3:]))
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
        k: [Dial(f"{name}={{}}", values, partial(search, name, k), seconds) for name, values in ladders.items()]
        for k in KS
    }


def latency(search: Search, queries: np.ndarray) -> float:
    """The median time of one query alone."""
    return float(np.median([timed(partial(search, query[None]), 1, False)[0] for query in queries[:300]]))


def finalists(
    problem: Problem, goals: dict[tuple[int, float], Goal]
) -> dict[tuple[int, float], dict[str, list[Point]]]:
    """For each goal, each family's fastest points."""
    found: dict[tuple[int, float], dict[str, list[Point]]] = {key: {} for key in goals}
    kept = 3 if len(problem.gallery) <= LARGE else 2

    def sweep(family: str, dials: dict[int, list[Dial]]) -> None:
        for (k, target), families in found.items():
            points = families.setdefault(family, [])
            for dial in dials[k]:
                limits = [
                    some[0].seconds * (HOPELESS if name == family else OUTCLASSED)
                    for name, some in families.items()
                    if some and name != OURS
                ]
                if point := dial.reaching(goals[k, target].sampled(), min(limits, default=math.inf)):
                    points[:] = sorted([*points, point], key=SECONDS)[:kept]

    sweep(OURS, our_dials(problem.gallery))
    for family, factory in faiss_factories(*problem.gallery.shape):
        sweep(family, faiss_dials(factory, problem.gallery))
    return found


def measure(title: str, problem: Problem) -> None:
    # Zeros leave the distances as they are, and let faiss pair the dimensions.
    problem = Problem(*(np.pad(X, [(0, 0), (0, X.shape[1] % 2)]) for X in problem[:2]))
    exact = ExactIndex().fit(problem.gallery).kneighbors(problem.queries, max(KS))[1]
    goals = {(k, target): Goal(problem, exact[:, :k], target) for k, target in product(KS, TARGETS)}
    table, asked = [], []
    for (k, target), families in finalists(problem, goals).items():
        best, goal = {}, goals[k, target]
        for family, points in families.items():
            close = [point for point in points if point.seconds <= HOPELESS * points[0].seconds or family == OURS]
            if confirmed := [found for point in close if (found := point.dial.confirmed(point.step, goal))]:
                best[family] = min(confirmed, key=SECONDS)
        peer = min((point for family, point in best.items() if family != OURS), key=SECONDS)
        for family, point in best.items():
            dial = point.dial
            table.append(
                [
                    *(k, target, family, dial.name.format(dial.values[point.step]), f"{point.recall:.4f}"),
                    *(f"{1000 * point.seconds:.2f}", f"{peer.seconds / point.seconds:.1f}x"),
                    *(f"{dial.build_seconds:.3f}", f"{peer.dial.build_seconds / dial.build_seconds:.1f}x"),
                    f"{1e6 * latency(point.search, problem.queries):.0f}",
                ]
            )
        index = CellIndex(recall=target, n_neighbors=k).fit(problem.gallery)
        seconds, (_, rows) = timed(partial(index.kneighbors, problem.queries, k))
        asked.append([k, target, f"{problem.recall(rows, goal.exact):.4f}", f"{1000 * seconds:.2f}"])
    header = ["k", "Target", "Index", "Setting", "Recall", "ms", "Against best faiss", "Build s"]
    print_table(title, [*header, "Against that index", "One query, µs"], table)
    print_table("CellIndex(recall=target, n_neighbors=k), not swept", ["k", "Target", "Recall", "ms"], asked)
