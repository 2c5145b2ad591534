"""The examples that have no positions."""

import numpy as np

from qroute import Graph
from qroute_service.examples.trips import World


def eight_nodes() -> World:
    edges = [(0, 1), (1, 2), (1, 4), (1, 5), (2, 3), (2, 7), (4, 5), (4, 7), (5, 6)]
    graph = Graph.from_edges(edges)
    return World(graph, (graph.topology.sources == 1) & (graph.topology.targets == 2))


def warehouse() -> World:
    """Three blocks of racks, with an aisle between each two rows. The very middle one is slow."""
    passable = np.ones((27, 49), bool)
    for top in range(2, 24, 3):
        for left in (4, 18, 32):
            passable[top : top + 2, left : left + 12] = False
    graph = Graph.from_grid(passable)
    x, y = np.transpose(graph.labels.take(graph.topology.sources))
    return World(graph, (y == 13) & (x >= 18) & (x < 30))
