"""Makes the parts of map files, and tells what a graph holds in plain terms."""

import io
import itertools
import zipfile
from typing import NamedTuple

import numpy as np
import pyproj

from qroute.graph.points import EARTH_RADIUS

SPHERE = pyproj.Geod(a=EARTH_RADIUS, f=0)


class Edge(NamedTuple):
    source: object
    target: object
    weights: dict
    id: object
    street: str | None
    shape: list | None


def edges_of(graph):
    topology, count = graph.topology, graph.edge_count
    ids = [topology.ids[i] if i >= 0 else None for i in topology.id_indices] or [None] * count
    streets = graph.streets.texts.listed() if graph.streets else [None] * count
    shapes = [None] * count
    if graph.geometry:
        first, points = graph.geometry.shapes(topology, np.arange(count), np.zeros(count, bool))
        shapes = [list(map(tuple, points[a:b].tolist())) for a, b in itertools.pairwise(first)]
    return [
        Edge(
            graph.labels[topology.sources[i]],
            graph.labels[topology.targets[i]],
            {weight.name: weight.values[i] for weight in graph.weights},
            ids[i],
            streets[i],
            shapes[i],
        )
        for i in range(count)
    ]


def by_ends(graph):
    return {(edge.source, edge.target): edge for edge in edges_of(graph)}


def positions_of(graph):
    known = zip(graph.labels, graph.positions.tolist(), strict=True)
    return {node: (x, y) for node, (x, y) in known if x == x}


def metres(*points):
    return SPHERE.line_length(*zip(*points, strict=True))


def projected(points, crs):
    transformer = pyproj.Transformer.from_crs(4326, crs, always_xy=True)
    return list(transformer.itransform(points))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()
