"""Every loop over the items of a request reaches checkpoints, at which its job can be cancelled."""

import math

import numpy as np
import pytest

from qroute import BatchQuery, Graph, MatrixQuery, NearestQuery, Point, RouteQuery, SnapQuery
from qroute.graph import pointing
from qroute.graph.labels import Labels
from qroute.graph.points import in_space
from qroute_worker import Engine
from qroute_worker.engine import runtime
from qroute_worker.engine.runtime import Runtime
from qroute_worker.engine.snapping import snapper
from tests.support import shapes

CHUNK_SIZE = 50
CELLS = [(x, y) for x in range(20) for y in range(20)]
GRID = shapes.placed(Graph.from_grid(np.ones((20, 20), bool)), np.array(CELLS, float))
POINTS = [Point(x=x + 0.25, y=y) for x, y in CELLS]
FAR_POINTS = [Point(x=1e6 + index, y=0) for index in range(400)]
ENDPOINTS = {"start": (0, 0), "goal": (0, 0)}


class Cancelled(Exception):
    pass


class CountingRuntime(Runtime):
    """Counts looked-up items, and is cancelled once there are `cancel_after` of them."""

    def __init__(self, cancel_after):
        self.item_count, self.cancel_after = 0, cancel_after

    def checkpoint(self, *_):
        if self.item_count >= self.cancel_after:
            raise Cancelled

    def count_calls(self, function, get_item_count=lambda *_: 1):
        def count_call(*arguments):
            self.item_count += get_item_count(*arguments)
            return function(*arguments)

        return count_call


@pytest.mark.parametrize(
    ("query", "cancel_after"),
    [
        (RouteQuery(**ENDPOINTS, avoid_edges=POINTS), 1),
        (RouteQuery(**ENDPOINTS, avoid_nodes=POINTS), 1),
        (RouteQuery(**ENDPOINTS, avoid_nodes=CELLS), 1),
        (RouteQuery(**ENDPOINTS, avoid_edges=[((x, y), (x, y ^ 1)) for x, y in CELLS]), 1),
        (NearestQuery(start=(0, 0), goals=POINTS), 1),
        (NearestQuery(start=(0, 0), goals=CELLS), 1),
        (MatrixQuery(starts=POINTS, goals=[(0, 0)]), 2),
        (BatchQuery(pairs=list(zip(CELLS, CELLS, strict=True))), 1),
        (BatchQuery(pairs=list(zip(FAR_POINTS, FAR_POINTS, strict=True))), 801),
        (SnapQuery(points=POINTS), 1),
        (SnapQuery(points=FAR_POINTS), 401),
    ],
)
def test_cancelled_query_stops_within_one_chunk(monkeypatch, query, cancel_after):
    engine, counter = Engine(), CountingRuntime(cancel_after)
    monkeypatch.setattr(runtime, "ITEMS_PER_CHECKPOINT", CHUNK_SIZE)
    monkeypatch.setattr(snapper, "SEGMENTS_PER_CHECKPOINT", CHUNK_SIZE * GRID.edge_count)
    monkeypatch.setattr(Labels, "find", counter.count_calls(Labels.find))
    monkeypatch.setattr(pointing, "locate", counter.count_calls(pointing.locate))
    monkeypatch.setattr(
        snapper, "snap_points", counter.count_calls(snapper.snap_points, lambda *a: len(a[4]))
    )
    with pytest.raises(Cancelled):
        engine.execute_query(GRID, query, counter)
    assert counter.item_count <= cancel_after + 2 * CHUNK_SIZE


def test_finder_checks_deadline_before_each_point():
    calls = []
    finder = pointing.Finder(GRID, 1, pointing.edge_index, lambda: calls.append(None)).on(GRID)
    finder.edges(POINTS[:3])
    finder.nodes(POINTS[:4])
    assert len(calls) == 7


def test_point_in_opposite_hemisphere_finds_nearest_node_without_a_full_scan(monkeypatch):
    class CountingGrades:
        def __getitem__(self, line):
            visited_lines.append(line)
            return 0

    generator, visited_lines, locate = np.random.default_rng(0), [], pointing.locate
    roads = shapes.roads(5000)
    graph = shapes.placed(roads, roads.positions * 0.3 + (1.4, 42.4), on_globe=True)
    monkeypatch.setattr(pointing, "locate", lambda tree, _, *a: locate(tree, CountingGrades(), *a))
    antipodes = generator.normal((-178.45, -42.55), 0.2, (30, 2))
    points = [Point(lat=lat, lon=lon) for lon, lat in antipodes]
    nodes = pointing.Finder(graph, math.inf, pointing.edge_index).nodes(points)
    offsets = in_space(graph.positions, True) + in_space(antipodes, True)[:, None]
    assert nodes.tolist() == np.linalg.norm(offsets, axis=2).argmax(axis=1).tolist()
    assert len(visited_lines) < 100 * len(points)
