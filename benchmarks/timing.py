"""What the suites share: a graph in both forms, a stopwatch, and the table of results."""

import time
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from tests.support import shapes


class Workload:
    """A graph whose labels are consecutive integers, and the same graph for SciPy."""

    def __init__(self, name, graph, seed):
        self.name, self.graph, self.seed = name, graph, seed
        self.first = graph.labels[0]
        self.forward = shapes.scipy_matrix(graph)
        self.backward = self.forward.T.tocsr()
        self._rng = np.random.default_rng(seed)

    def nodes(self, count):
        """Random labels, distinct if the graph has enough."""
        size = self.graph.node_count
        return (self._rng.choice(size, count, replace=count > size) + self.first).tolist()

    def pairs(self, count):
        return list(zip(self.nodes(count), self.nodes(count), strict=True))

    def index(self, labels):
        return np.subtract(labels, self.first)

    def scipy_table(self, goal):
        return dijkstra(self.backward, indices=goal - self.first, return_predecessors=True)

    def scipy_cost(self, start, goal):
        return self.scipy_table(goal)[0][start - self.first]


class Timed(NamedTuple):
    seconds: list
    results: list

    @property
    def median(self):
        return float(np.median(self.seconds))

    @property
    def p95(self):
        return float(np.percentile(self.seconds, 95))


def timed(work, inputs):
    """Call `work` on each input, back to back."""
    seconds, results = [], []
    for item in inputs:
        began = time.perf_counter()
        results.append(work(item))
        seconds.append(time.perf_counter() - began)
    return Timed(seconds, results)


def race(inputs, *works):
    """Let the works take turns on each input, so that a busy moment slows them all."""
    laps = [[timed(work, [item]) for work in works] for item in inputs]
    return [
        Timed([lap.seconds[0] for lap in lane], [lap.results[0] for lap in lane])
        for lane in zip(*laps, strict=True)
    ]


def check(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def duration(seconds):
    units = ((1, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((pair for pair in units if seconds >= pair[0]), (1e-9, "ns"))
    return f"{rounded(seconds / size)} {unit}"


def rounded(number):
    return f"{float(f'{number:.3g}'):g}"


def heading(*columns):
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def comparisons():
    heading("Work", "qroute", "Peer", "Its time", "Speed")


def compare(work, ours, peer, theirs):
    """One row. The speed is the peer's time over ours, so above 1x qroute is faster."""
    row(work, duration(ours), peer, duration(theirs), f"{rounded(theirs / ours)}x")


def against_fastest(work, inputs, ours, peers, calls=1):
    """Race and check the peers, and print a row for the fastest. An input may be many `calls`."""
    mine, *others = race(inputs, ours, *peers.values())
    for other in others:
        check(mine.results, other.results)
    seconds, peer = min(zip((other.median for other in others), peers, strict=True))
    compare(work, mine.median / calls, peer, seconds / calls)
