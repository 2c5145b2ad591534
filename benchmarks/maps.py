"""Maps for a car, with new points every time: Leipzig, and the large graph as OpenStreetMap ways.

Leipzig has real shapes and turn restrictions, and its points are addresses. The large graph has no
shapes, and its points lie some 20 m from a node. *Banned* gives it a simulated turn restriction for
every 25 nodes. *Ready* is a new process that reads the file, prepares it with `embedded()` and
routes between two points; OSRM extracts, partitions and customizes. Queries are asked of a client
with an engine.
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import shapely

from benchmarks import osrm
from benchmarks.timing import check, duration, heading, race, rounded, row
from qroute import NoRoute, Point, read_graph
from qroute.graph.points import EARTH_RADIUS
from qroute_service import embedded
from tests.support.osm import write_pbf
from tests.support.public_data import DATA

READY = """
import sys
from qroute import Point, read_graph
from qroute_service import embedded
graph = read_graph(sys.argv[1])
start, goal = (Point(lon=x + 1e-5, lat=y) for x, y in graph.positions[[0, 1000]].tolist())
with embedded() as client:
    assert client.prepare(graph, timeout=600).prepared
    assert client.solve(graph, start, goal).geojson()
"""
NODES_PER_BAN = 25
LEIPZIG = DATA / "maps/leipzig.osm.pbf"


def run(large, _):
    rng, columns = np.random.default_rng(large.seed), {}
    with tempfile.TemporaryDirectory() as directory:
        paths = {"Leipzig": Path(shutil.copy(LEIPZIG, directory))} if LEIPZIG.exists() else {}
        for name, ban_count in (("Plain", 0), ("Banned", large.graph.node_count // NODES_PER_BAN)):
            paths[name] = write_map(large.graph, Path(directory, f"{name}.osm.pbf"), ban_count, rng)
        for name, path in paths.items():
            addresses = read_addresses(LEIPZIG) if name == "Leipzig" else None
            columns[name] = dict(_readiness(path)) | dict(
                _queries(read_graph(path), addresses, rng)
            )
    heading("Work", "Beside", *columns)
    for work in columns["Plain"]:
        row(*work, *(column[work] for column in columns.values()))


def read_addresses(map_path):
    """Return rows of longitude and latitude, if a file of addresses lies beside the map."""
    path = map_path.with_name(map_path.name.partition(".")[0] + ".addresses.csv")
    return np.loadtxt(path, delimiter=",", skiprows=1)[:, ::-1] if path.exists() else None


def write_map(graph, path, bans, rng):
    """A two-way street for each pair of nodes. A plane becomes half a degree of the globe."""
    ends = np.sort(np.c_[graph.topology.sources, graph.topology.targets]) + 1
    pairs = np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0)
    places = graph.positions / (1 if graph.geometry.on_globe else 2 * np.abs(graph.positions).max())
    lines = [f"n{n} x{x:.7f} y{y:.7f}" for n, (x, y) in enumerate(places.tolist(), 1)]
    lines += [f"w{n} Thighway=residential Nn{a},n{b}" for n, (a, b) in enumerate(pairs.tolist(), 1)]
    by_node, degrees = pairs.ravel().argsort(), np.bincount(pairs.ravel())
    for n, via in enumerate(rng.choice(np.flatnonzero(degrees > 2), bans, replace=False), 1):
        ways = by_node[degrees[:via].sum() :][: degrees[via]] // 2 + 1
        first, second = rng.choice(ways, 2, replace=False)
        members = f"w{first}@from,n{via}@via,w{second}@to"
        lines.append(f"r{n} Ttype=restriction,restriction=no_left_turn M{members}")
    return write_pbf(path, "\n".join(lines) + "\n", "opl")


def _readiness(path):
    ours, theirs = osrm.usage_of(sys.executable, "-c", READY, path), osrm.prepare(path)
    yield ("ready", "OSRM"), _speed(ours.seconds, theirs.seconds)
    yield ("its peak memory", "OSRM"), f"{ours.megabytes:.0f} MB, against {theirs.megabytes:.0f}"


def _speed(ours, theirs):
    return f"{duration(ours)}, {rounded(theirs / ours)}x"


def _queries(graph, addresses, rng):
    def stops(count):
        """Nodes, and as many points."""
        at = rng.integers(graph.node_count, size=count)
        places = graph.positions[at] + rng.normal(0, 2e-4, (count, 2))
        if addresses is not None:
            places = rng.choice(addresses, count)
        return [graph.labels[i] for i in at], [Point(lon=x, lat=y) for x, y in places.tolist()]

    def routes(ends, read):
        for start, goal in zip(ends[::2], ends[1::2], strict=True):
            with contextlib.suppress(NoRoute):
                read(client.solve(key, start, goal))

    def slower(nodes, points):
        return points.median, f"{rounded(points.median / nodes.median)} times as long"

    with embedded() as client:
        key = client.put_graph(graph)
        report = client.prepare(key, timeout=600)
        assert report.prepared
        yield ("the hierarchy, for each edge", ""), f"{report.nbytes / graph.edge_count:.0f} bytes"
        by_node, by_point, by_shape = race(
            [stops(400) for _ in range(25)],
            lambda both: routes(both[0], lambda route: route.nodes),
            lambda both: routes(both[1][::-1], lambda route: route.nodes),
            lambda both: routes(both[1], lambda route: route.geojson()),
        )
        yield ("a route between nodes, with its nodes", ""), duration(by_node.median / 200)
        for what, timed in (("its nodes", by_point), ("its GeoJSON", by_shape)):
            seconds, ratio = slower(by_node, timed)
            work = f"a route between points, with {what}", "between nodes"
            yield work, f"{duration(seconds / 200)}, {ratio}"

        times = race(
            [(stops(200), stops(200)) for _ in range(9)],
            lambda sides: client.matrix(key, sides[0][0], sides[1][0]),
            lambda sides: client.matrix(key, sides[0][1], sides[1][1]),
        )
        seconds, ratio = slower(*times)
        yield ("a 200 x 200 matrix of points", "of nodes"), f"{duration(seconds)}, {ratio}"
        yield ("snapping 100,000 points", "shapely"), _snapping(client, key, graph, stops)


def _snapping(client, key, graph, stops):
    """shapely has a plane, and is given its points in that. It finds the edge but not the spot."""
    scale = np.radians(EARTH_RADIUS) * np.r_[np.cos(np.radians(graph.positions[:, 1].mean())), 1]
    topology = graph.topology
    ends = np.sort(np.c_[topology.sources, topology.targets])
    segments = np.c_[ends, graph.geometry.lengths(topology).round(2)]
    edges = np.unique(segments, axis=0, return_index=True)[1]  # One direction of each street.
    shapes = graph.geometry.shapes(topology, edges)
    tree = shapely.STRtree(shapely.linestrings(shapes.points * scale, indices=shapes.owners))
    batches = [stops(100_000)[1] for _ in range(5)]
    ours, theirs = race(
        [(points, shapely.points([(p.x, p.y) for p in points] * scale)) for points in batches],
        lambda both: client.snap(key, both[0]),
        lambda both: tree.query_nearest(both[1], return_distance=True, all_matches=False)[1],
    )
    for snaps, distances in zip(ours.results, theirs.results, strict=True):
        is_near = np.isclose([snap.distance for snap in snaps], distances, rtol=0.02, atol=0.1)
        check(
            is_near.mean() > 0.98, True
        )  # qroute skips small components: 1.4% of Leipzig's points
    return _speed(ours.median, theirs.median)
