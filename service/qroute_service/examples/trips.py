"""Simulates trips that follow the given weight, and take what the edges really do."""

import csv
import io
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute import Graph
from qroute.graph.labels import listed, spelled

STARTS, GOALS_EACH = 150, 10
DELAY = 3.0
LUCK = 0.05


class World(NamedTuple):
    graph: Graph
    is_slow: NDArray[np.bool_]
    """The edges that take `DELAY` times what their weight says."""


def simulated_trips(world: World) -> str:
    """As CSV. They are the same every time."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    graph, rng = world.graph, np.random.default_rng(0)
    count, given = graph.node_count, graph.weight().values
    ends = graph.topology.sources, graph.topology.targets
    real = np.zeros((count, count))
    real[ends] = given * np.where(world.is_slow, DELAY, 1)
    real = real if graph.directed else real + real.T
    starts = rng.integers(count, size=STARTS)
    network = csr_array((given, ends), shape=(count, count))
    trees = dijkstra(network, graph.directed, starts, return_predecessors=True)[1]

    text = io.StringIO()
    rows = csv.writer(text)
    rows.writerow(["nodes", "seconds"])
    for before in trees[rng.permutation(STARTS * GOALS_EACH) % STARTS]:
        way = [rng.integers(count)]
        while before[way[0]] >= 0:
            way.insert(0, before[way[0]])
        if len(way) > 1:
            seconds = real[way[:-1], way[1:]].sum() * rng.lognormal(0, LUCK)
            labels = listed(graph.labels.take(np.array(way)))
            rows.writerow([" ".join(map(spelled, labels)), f"{seconds:.2f}"])
    return text.getvalue()
