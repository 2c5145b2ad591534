"""The `reference` of a listed closure reopens its own street and no parallel one."""

import uuid

import numpy as np
import pytest

from qroute import Graph
from qroute.graph.drawing import Drawing
from qroute.graph.names import Texts
from qroute.graph.shapes import Shapes

STREET_NAMES = ["North", "North", "South", "South", "East"]


def build_parallel_streets(edge_ids, is_geographic):
    """Return two two-way streets from node 1 to node 2 that overlap in their longest segment."""
    north, south = [[8, 0], [9, 1]], [[8, 0], [9, -1]]
    shapes = Shapes.of([north, north[::-1], south, south[::-1], []])
    positions = np.array([[0.0, 0], [10, 0], [20, 0]])
    drawing = Drawing(positions, is_geographic, None, shapes, Texts.of(STREET_NAMES))
    return Graph.from_indices(
        [1, 2, 3], [0, 1, 0, 1, 1], [1, 0, 1, 0, 2], directed=True, ids=edge_ids, drawing=drawing
    )


@pytest.mark.parametrize(
    ("edge_ids", "is_geographic"),
    [(None, False), ([7, 7, 7, 7, 7], False), ([7, 7, 8, 8, 7], False), ([7, 7, 8, 8, 9], True)],
)
def test_reference_reopens_one_of_two_parallel_streets(http, cluster, edge_ids, is_geographic):
    client, name = cluster.client(), uuid.uuid4().hex
    client.put_graph(build_parallel_streets(edge_ids, is_geographic), name)
    client.update(name, close=[(1, 2), (2, 1), (2, 3)])

    def list_closures():
        return http.get(f"/v1/map/closures/{name}").json()["closures"]

    assert sorted(closure["name"] for closure in list_closures()) == sorted(STREET_NAMES)
    forward, backward = (each["reference"] for each in list_closures() if each["name"] == "North")
    assert forward == backward
    http.patch(f"/v1/graphs/{name}", json={"reopen": [forward]}).raise_for_status()
    assert sorted(closure["name"] for closure in list_closures()) == ["East", "South", "South"]
