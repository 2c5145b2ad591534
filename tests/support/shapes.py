"""Generated graphs of different shapes, each a function of its size and a seed."""

import dataclasses
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay

from qroute import Graph
from qroute.graph.geometry import Geometry


def two_way(sources, targets, weights):
    """A directed graph with each edge in both directions, as road data comes."""
    return Graph.from_arrays(
        np.r_[sources, targets], np.r_[targets, sources], np.r_[weights, weights], directed=True
    )


def lattice(nodes):
    side = round(nodes**0.5)
    index = np.arange(side * side).reshape(side, side)
    return (
        np.r_[index[:-1].ravel(), index[:, :-1].ravel()],
        np.r_[index[1:].ravel(), index[:, 1:].ravel()],
    )


def roads(nodes, seed=0):
    """Random points, joined by a spanning tree and a fifth of the other Delaunay edges."""
    rng = np.random.default_rng(seed)
    points = rng.random((nodes, 2))
    points = points[np.lexsort([points[:, 0], (points[:, 1] * 40).astype(int)])]
    first, neighbours = Delaunay(points).vertex_neighbor_vertices
    u, v = np.repeat(np.arange(nodes), np.diff(first)), neighbours
    u, v = u[u < v], v[u < v]
    length = np.ceil(np.hypot(*(points[u] - points[v]).T) * 1e6)
    tree = minimum_spanning_tree(coo_array((length, (u, v)), shape=(nodes, nodes))).tocsr()
    kept = (tree[u, v] > 0) | (rng.random(len(u)) < 0.2)
    return placed(two_way(u[kept], v[kept], length[kept]), points)


def grid(nodes, seed=0):
    u, v = lattice(nodes)
    return two_way(u, v, np.random.default_rng(seed).uniform(1, 10, len(u)))


def unit_grid(nodes, seed=0):
    u, v = lattice(nodes)
    return two_way(u, v, np.ones(len(u)))


def wide_weights(nodes, seed=0):
    """A grid whose weights spread over twelve orders of magnitude."""
    u, v = lattice(nodes)
    return two_way(u, v, 10 ** np.random.default_rng(seed).uniform(-6, 6, len(u)))


def scale_free(nodes, seed=0):
    """Each node links to three earlier ones, favouring the oldest, for a power law of degrees."""
    rng = np.random.default_rng(seed)
    u = np.repeat(np.arange(1, nodes), 3)
    v = (u * rng.random(len(u)) ** 2).astype(int)
    return two_way(u, v, rng.uniform(1, 100, len(u)))


def chain(nodes, seed=0):
    u = np.arange(nodes - 1)
    return two_way(u, u + 1, np.random.default_rng(seed).uniform(1, 10, len(u)))


def star(nodes, seed=0):
    u = np.arange(1, nodes)
    return two_way(u, u * 0, np.random.default_rng(seed).uniform(1, 10, len(u)))


SHAPES = (roads, grid, unit_grid, scale_free, chain, star, wide_weights)
EXAMPLE = Path(__file__).parents[2] / "examples" / "eight-nodes.csv"


def scipy_matrix(graph):
    """The graph for SciPy, which would add parallel edges up, so only the lightest is kept."""
    u, v, weights = graph.topology.sources, graph.topology.targets, graph.weight().values
    if not graph.directed:
        u, v, weights = np.r_[u, v], np.r_[v, u], np.r_[weights, weights]
    order = np.lexsort([weights, v, u])
    u, v, weights = u[order], v[order], weights[order]
    lightest = np.r_[True, (u[1:] != u[:-1]) | (v[1:] != v[:-1])][: len(u)]
    size = graph.node_count
    return csr_array((weights[lightest], (u[lightest], v[lightest])), shape=(size, size))


def placed(graph, positions, on_globe=False):
    return dataclasses.replace(graph, geometry=Geometry.of(graph.topology, positions, on_globe))
