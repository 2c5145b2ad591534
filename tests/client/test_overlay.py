"""What updates added to a name, and what it learned, outlives any new upload."""

import itertools
import math
import random
import uuid

import networkx as nx
import numpy as np
import pytest

from qroute import Client, Graph, InvalidRequest, OverlayUnmatched, Point, Trip, read_graph
from qroute.graph.drawing import Drawing
from qroute.graph.edits import Changes
from qroute.graph.overlay import overlay as overlay_module
from qroute.graph.overlay.overlay import Overlay
from qroute.graph.overlay.report import describe_unmatched
from qroute.graph.overlay.upload import apply_overlay
from qroute.graph.shapes import Shapes
from tests.support.clients import named
from tests.support.public_data import public

WRONG_FILE = Graph.from_edges([("x", "y", 1)])
STRICT = {"on_dropped": pytest.fail, "on_unmatched": pytest.fail}


@pytest.fixture(scope="module")
def client(server):
    with Client(server) as opened:
        yield opened


def build_map(*ways, labels=None, directed=True, is_geographic=True):
    """Build two-way streets from `(id, (x, y), ...)`, in metres. Each point is a node."""
    points = sorted({point for _, *way in ways for point in way})
    label_of = {point: (labels or {}).get(point, point) for point in points}
    edges = [
        (label_of[u], label_of[v], math.dist(u, v), way_id)
        for way_id, *way in ways
        for pair in itertools.pairwise(way)
        for u, v in ([pair, pair[::-1]] if directed else [pair])
    ]
    positions = {label_of[point]: locate_point(*point, is_geographic) for point in points}
    return Graph.from_edges(edges, directed=directed, positions=positions)


def locate_point(x, y, is_geographic=True):
    return Point(lon=4 + x / 68_460, lat=52 + y / 111_195) if is_geographic else Point(x=x, y=y)


def list_closed_streets(client, name):
    return {tuple(sorted(closure.edge)) for closure in client.closures(name) if closure.edge}


def forecast_cost(client, name, *nodes):
    return client.forecast(name, [Trip(nodes=nodes)])[0].cost


A, M, B, C = (0, 0), (120, 0), (200, 0), (400, 0)
PARALLEL = (2, (0, 3), (200, 3))
WHOLE = [(1, A, B, C), PARALLEL]
SPLIT = [(1, A, M), (3, M, B, C), (4, M, (120, -90)), PARALLEL]


@pytest.mark.parametrize("is_geographic", [True, False])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("reopen_at", [(119, -2), (30, 0)])
def test_a_closure_at_a_point_covers_a_split_street_and_is_reopened_whole(
    client, directed, is_geographic, reopen_at
):
    options = {"directed": directed, "is_geographic": is_geographic}
    name = named(client, build_map(*WHOLE, **options))
    # After the split, this point is nearest to the new side street.
    client.update(name, close=[locate_point(119, -2, is_geographic)], reason="works")
    client.put_graph(build_map(*SPLIT, **options), name, **STRICT)
    assert list_closed_streets(client, name) == {(A, M), (M, B)}
    assert len(client.closures(name)) == (4 if directed else 2)
    with pytest.raises(InvalidRequest, match="nothing is closed at"):
        client.update(name, reopen=[locate_point(300, 0, is_geographic)], reason="works")
    client.update(name, reopen=[locate_point(*reopen_at, is_geographic)], reason="works")
    assert client.closures(name) == []


@pytest.mark.parametrize(
    ("reference", "expected"), [(1, {(A, M), (M, B), (B, C)}), ((A, B), {(A, M), (M, B)})]
)
def test_the_reference_that_closed_a_split_street_reopens_it(client, reference, expected):
    name = named(client, build_map(*WHOLE))
    client.update(name, close=[reference])
    for _ in range(2):
        client.put_graph(build_map(*SPLIT), name, **STRICT)
        assert list_closed_streets(client, name) == expected
    client.update(name, reopen=[reference])
    assert client.closures(name) == []


def test_a_part_of_a_way_that_was_reopened_stays_open(client):
    name = named(client, build_map(*WHOLE, directed=False))
    client.update(name, close=[1])
    client.update(name, reopen=[(B, C)])
    client.put_graph(build_map((1, A, B, C, (500, 0)), directed=False), name)
    assert list_closed_streets(client, name) == {(A, B)}


def test_a_closure_at_a_point_covers_the_new_direction_of_its_street(client):
    positions = {"a": Point(x=0, y=0), "b": Point(x=9, y=0)}
    name = named(client, Graph.from_edges([("a", "b")], directed=True, positions=positions))
    client.update(name, close=[Point(x=4, y=0)])
    client.put_graph(
        Graph.from_edges([("a", "b"), ("b", "a")], directed=True, positions=positions), name
    )
    assert len(client.closures(name)) == 2


def test_a_split_way_without_positions_stays_closed_under_its_new_id(client):
    name = named(client, Graph.from_edges([("a", "b", 2, 7), ("b", "c", 1, 7), ("b", "x", 1, 9)]))
    client.update(name, close=[7])
    edges = [
        ("a", "m", 1, 7),
        ("m", "b", 1, 6),
        ("b", "c", 1, 8),
        ("b", "x", 1, 9),
        ("m", "y", 1, 5),
    ]
    client.put_graph(Graph.from_edges(edges), name, **STRICT)
    assert list_closed_streets(client, name) == {("a", "m"), ("b", "m"), ("b", "c")}


def test_an_unmatched_closure_does_not_move_to_a_neighbour_and_returns_with_its_street(client):
    name, dropped = named(client, build_map(*WHOLE)), []
    client.update(name, close=[(A, B)], close_nodes=[A], reason="flood")
    for way_id in (2, 5):
        graph = build_map((1, B, C), (way_id, *PARALLEL[1:]))
        client.put_graph(graph, name, on_dropped=dropped.append)
        assert client.closures(name) == []
    assert [[(c.edge, c.node) for c in each] for each in dropped] == [
        [((A, B), None), (None, A)]
    ] * 2
    client.put_graph(build_map(*SPLIT), name, **STRICT)
    assert [(c.edge, c.node) for c in client.closures(name)] == [
        ((A, M), None),
        ((M, B), None),
        (None, A),
    ]


def test_unmatched_entries_can_be_lifted(client):
    name, point = named(client, build_map(*WHOLE)), locate_point(300, 0)
    client.update(name, close=[(A, B), point, 2], close_nodes=[C], turns={(A, B, C): math.inf})
    client.put_graph(WRONG_FILE, name, on_dropped=len, on_unmatched=bool)
    client.update(name, reopen=[(A, B), point, 2], reopen_nodes=[C], remove_turns=[(A, B, C)])
    with pytest.raises(InvalidRequest):
        client.update(name, reopen=[2])
    assert client.put_graph(graph := build_map(*WHOLE), name, **STRICT) == graph.hash


def test_turn_rules_follow_split_and_merged_streets(client):
    side = (5, B, (200, -100))
    name = named(client, build_map(*WHOLE, side))
    version = client.update(name, turns={(A, B, side[2]): math.inf, (A, B, C): 30}, u_turn=500)
    client.put_graph(build_map(*SPLIT, side), name, **STRICT)
    # The rules hold for traffic that joins at the new junction too.
    assert client.solve(name, (120, -90), C).cost == 90 + 280 + 30
    assert client.solve(name, A, side[2]).cost == 400 + 30 + 500 + 300
    assert client.put_graph(build_map(*WHOLE, side), name, **STRICT) == version
    client.update(name, remove_turns=[(A, B, side[2])])
    client.put_graph(build_map(*SPLIT, side), name, **STRICT)
    assert client.solve(name, A, side[2]).cost == 300


def test_an_upload_replaces_finite_weights_and_its_own_rules_but_no_infinite_weight(client):
    def build_graph(names=("van", "lorry"), **options):
        edges = [("a", "b", 1), ("b", "c", 1), ("a", "c", 5), ("c", "d", 1)]
        return Graph.from_edges([(u, v, dict.fromkeys(names, w)) for u, v, w in edges], **options)

    name = named(client, build_graph(turns={("a", "b", "c"): math.inf}))
    client.update(
        name, weights={("a", "b"): {"lorry": math.inf}, ("a", "c"): 9, ("c", "d"): math.inf}
    )
    client.update(name, weights={("c", "d"): 2})
    with pytest.warns(OverlayUnmatched, match="missing weights 'lorry'"):
        client.put_graph(build_graph(["van"]), name)
    client.put_graph(build_graph(), name, **STRICT)
    assert [client.solve(name, "a", "d", weight=each).cost for each in ("van", "lorry")] == [3, 6]
    assert client.put_graph(build_graph(), name, keep_closures=False) == build_graph().hash


@pytest.fixture
def learned_name(client):
    name = named(client, build_map(*WHOLE))
    client.learn(name, [Trip(nodes=[A, B], cost=100), Trip(nodes=[B, C], cost=20)] * 200)
    return name


def test_the_upload_of_a_wrong_file_loses_nothing(client, learned_name):
    changes = {"close": [2], "turns": {(C, B, A): 7}, "weights": {(B, A): math.inf}}
    version, reports = client.update(learned_name, **changes), []
    for _ in range(2):
        client.put_graph(WRONG_FILE, learned_name, on_dropped=len, on_unmatched=reports.append)
    assert vars(reports[1]) == {
        "turn_rules": [(C, B, A)],
        "infinite_weights": [(B, A, "weight")],
        "weight_names": [],
        "learned_edge_count": 2,
    }
    with Client(client._server) as other:
        assert other.put_graph(build_map(*WHOLE), learned_name, **STRICT) == version


@pytest.mark.parametrize("option", ["keep_closures", "keep_learned"])
def test_each_option_drops_its_own_unmatched_entries(client, learned_name, option):
    client.update(learned_name, close=[2])
    client.put_graph(WRONG_FILE, learned_name, on_dropped=len, on_unmatched=bool)
    client.put_graph(build_map(*WHOLE), learned_name, **{option: False}, **STRICT)
    info = client.graph_info(learned_name)
    assert (info.closed_edges, info.trips) == ((0, 400) if option == "keep_closures" else (2, 0))


def test_a_learned_time_is_divided_and_summed_with_its_street(client, learned_name):
    before = forecast_cost(client, learned_name, A, B)
    client.put_graph(build_map(*SPLIT), learned_name, **STRICT)
    pieces = [forecast_cost(client, learned_name, *ends) for ends in ((A, M), (M, B))]
    assert pieces == pytest.approx([0.6 * before, 0.4 * before])
    total = forecast_cost(client, learned_name, A, M, B, C)
    client.put_graph(build_map((1, A, C)), learned_name, **STRICT)
    assert forecast_cost(client, learned_name, A, C) == pytest.approx(total)


@pytest.mark.parametrize("weights", [(0.06, 0.06, 0.06, 0.06), (60, 60, 600, 60), (60, 60, 0, 60)])
def test_an_upload_does_not_rescale_a_learned_time(client, weights):
    def build_line(weights):
        return Graph.from_edges([(i, i + 1, weight) for i, weight in enumerate(weights)])

    name = named(client, build_line([60] * 4))
    client.learn(name, [Trip(nodes=[i, i + 1], cost=c) for i, c in enumerate((60, 60, 600))] * 100)
    before = client.get_graph(name).weight("learned").values.tolist()
    client.put_graph(build_line([60, 60, math.inf, 60]), name, on_unmatched=bool)
    client.put_graph(build_line([*weights, weights[0]]), name, **STRICT)
    after = client.get_graph(name).weight("learned").values.tolist()
    assert after[:3] == before[:3]
    assert after[3:] == pytest.approx([before[3]] * 2, rel=0.01)  # untested, and new


@pytest.mark.parametrize("weight", [400, 0, math.inf, {"learned": math.inf}])
def test_an_upload_undoes_what_an_update_did_to_a_learned_time(client, learned_name, weight):
    version = client.graph_info(learned_name).hash
    client.update(learned_name, weights={(A, B): weight})
    assert client.put_graph(build_map(*WHOLE), learned_name, keep_closures=False) == version


def test_trips_after_an_update_replace_the_earlier_measurement(client, learned_name):
    client.update(learned_name, weights={(A, B): 400})
    client.learn(learned_name, [Trip(nodes=[A, B], cost=200)] * 200)
    client.put_graph(build_map(*WHOLE), learned_name)
    assert forecast_cost(client, learned_name, A, B) == pytest.approx(200, rel=0.05)


def test_unmatched_entries_are_bounded(client, monkeypatch):
    monkeypatch.setattr(overlay_module, "MAX_FRAGMENTS", 2)
    name, dropped = uuid.uuid4().hex, []
    for node in range(1, 6):
        client.put_graph(Graph.from_edges([(0, node)]), name, on_dropped=dropped.append)
        client.update(name, close=[(0, node)])
    assert [closure.edge for closure in dropped[-1]] == [(0, 3), (0, 4)]


def resplit_map(graph, rng):
    """Return `graph` with new labels and ids, rounded positions, and some edges split at a bend.

    Also return the old edge of each new one, which `graph` has as its weight `origin`.
    """
    topology = graph.topology
    shapes = graph.geometry.shapes(topology, np.arange(graph.edge_count))
    positions, pieces, middle_nodes = graph.positions.tolist(), [], {}
    for edge, (source, target) in enumerate(zip(topology.sources, topology.targets, strict=True)):
        points = shapes.points[shapes.first[edge] : shapes.first[edge + 1]]
        if len(points) > 2 and len(points) % 2 and (source + target) % 3 == 0:
            middle = len(points) // 2
            node = middle_nodes.setdefault(tuple(points[middle]), len(positions))
            positions += [points[middle].tolist()] * (node == len(positions))
            pieces += [
                (source, node, points[: middle + 1], edge),
                (node, target, points[middle:], edge),
            ]
        else:
            pieces.append((source, target, points, edge))
    sources, targets, lines, origins = zip(*pieces, strict=True)
    drawing = Drawing(
        np.round(positions, 6), True, shapes=Shapes.of(line.round(6) for line in lines)
    )
    new = Graph.from_indices(
        rng.sample(range(len(positions)), len(positions)),
        np.array(sources),
        np.array(targets),
        {"seconds": np.ones(len(pieces)), "origin": origins},
        directed=True,
        ids=rng.sample(range(len(pieces)), len(pieces)),
        drawing=drawing,
    )
    return new, new.weight("origin").values.astype(int)


def test_entries_follow_a_real_map_that_is_renumbered_rounded_and_split():
    rng, graph = random.Random(0), read_graph(public("maps/monaco.osm.pbf"))
    topology, labels = graph.topology, graph.labels
    network = nx.DiGraph(zip(topology.sources.tolist(), topology.targets.tolist(), strict=True))
    edges = rng.sample(sorted(network.edges), 300)
    turns = [(u, v, w) for u, v in edges[:50] for w in list(network[v])[:1] if w != u]
    changes = Changes(
        close=[(labels[u], labels[v]) for u, v in edges],
        turns={tuple(labels[node] for node in turn): math.inf for turn in turns},
    )
    graph, overlay = changes.revised(graph, Overlay())
    new, origins = resplit_map(graph, rng)
    new, overlay = apply_overlay(graph, overlay, new, keep_closures=True, keep_learned=True)

    assert not any(describe_unmatched(new, overlay))
    expected = np.flatnonzero(np.isin(origins, graph.closed_edges.values))
    assert len(expected) > len(edges)
    assert new.closed_edges.values.tolist() == expected.tolist()
    ends = zip(new.topology.sources.tolist(), new.topology.targets.tolist(), strict=True)
    old_edges = dict(zip(ends, origins, strict=True))
    found = {
        (
            topology.sources[old_edges[u, v]],
            *(topology.targets[old_edges[step]] for step in ((u, v), (v, w))),
        )
        for u, v, w in new.turns.nodes.reshape(-1, 3).tolist()
    }
    assert found == set(turns)


SIDE = (5, B, (200, -100), (400, -100), C)
OTHERS = [SIDE, (6, A, (0, -100), (200, -100))]


@pytest.mark.parametrize("reference", [7, locate_point(100, 50)])
def test_a_closure_follows_a_one_way_street_that_is_reversed(client, reference):
    def build_graph(tail, head):
        positions = {"a": locate_point(0, 50), "b": locate_point(200, 50), "c": locate_point(0, 0)}
        edges = [(tail, head, 1, 7), ("b", "c", 1, 8), ("c", "a", 1, 9)]
        return Graph.from_edges(edges, directed=True, positions=positions)

    name = named(client, build_graph("a", "b"))
    client.update(name, close=[reference])
    client.put_graph(build_graph("b", "a"), name, **STRICT)
    assert [closure.edge for closure in client.closures(name)] == [("b", "a")]


def test_a_closure_by_id_follows_a_redrawn_way_but_not_a_reused_id(client):
    name = named(client, build_map((1, A, B), *OTHERS))
    client.update(name, close=[1])
    client.put_graph(build_map((1, A, (0, 90)), *OTHERS), name, **STRICT)
    assert list_closed_streets(client, name) == {(A, (0, 90))}
    for _ in range(2):
        client.put_graph(build_map((6, A, (0, 90)), SIDE, (1, *OTHERS[1][1:])), name, **STRICT)
        assert list_closed_streets(client, name) == {(A, (0, 90))}


def test_a_clipped_street_gets_its_closure_and_its_learned_time_back(client, learned_name):
    before = forecast_cost(client, learned_name, A, B)
    client.update(learned_name, close=[(A, B)])
    for _ in range(2):
        dropped, clipped = [], build_map((1, A, M), (3, B, C), PARALLEL)
        client.put_graph(clipped, learned_name, on_dropped=dropped.extend, on_unmatched=bool)
        assert (len(dropped), list_closed_streets(client, learned_name)) == (1, {(A, M)})
    client.put_graph(build_map(*SPLIT), learned_name, **STRICT)
    assert list_closed_streets(client, learned_name) == {(A, M), (M, B)}
    assert forecast_cost(client, learned_name, A, M, B) == pytest.approx(before)


def test_a_turn_cost_lifts_no_ban_that_an_upload_brings(client):
    name = named(client, graph := build_map(*WHOLE, SIDE))
    client.update(name, turns={(A, B, C): 10})
    client.put_graph(graph.with_turns({(A, B, C): math.inf}, u_turn=900), name)
    assert client.solve(name, A, C).cost == 600


def test_a_turn_rule_is_removed_by_its_nodes_after_a_split(client):
    name = named(client, build_map(*WHOLE))
    client.update(name, turns={(A, B, C): math.inf})
    client.put_graph(graph := build_map(*SPLIT), name)
    assert client.update(name, remove_turns=[(A, B, C)]) == graph.hash


def test_a_wrong_file_does_not_move_an_unmatched_closure_to_a_neighbour(client):
    name, without_it = named(client, build_map(*WHOLE, *OTHERS)), build_map(WHOLE[0], *OTHERS)
    client.update(name, close=[locate_point(100, 3)], turns={(A, B, C): 5})
    for graph in (without_it, WRONG_FILE, without_it):
        client.put_graph(graph, name, on_dropped=len, on_unmatched=bool)
    assert client.closures(name) == []


@pytest.mark.parametrize("wrong_files", [[], [WRONG_FILE]])
@pytest.mark.parametrize(("metres", "is_kept"), [(30, True), (5000, False)])
def test_a_label_counts_only_near_its_old_position(client, wrong_files, metres, is_kept):
    def build_graph(shift):
        positions = {node: locate_point(100 * node, shift * (node > 3)) for node in range(6)}
        edges = [(node, node + 1, {"seconds": 1, "metres": 2}) for node in range(5)]
        return Graph.from_edges(edges, positions=positions)

    name = named(client, build_graph(0))
    client.update(name, close=[(4, 5)], default_weight="metres")
    for graph in (*wrong_files, build_graph(metres)):
        client.put_graph(graph, name, on_dropped=len, on_unmatched=bool)
    assert list_closed_streets(client, name) == ({(4, 5)} if is_kept else set())
    assert client.graph_info(name).weight_names[0] == "metres"


def test_a_street_that_is_merged_and_split_again_does_not_spread_its_entries(client):
    name = named(client, graph := build_map(*WHOLE, *OTHERS))
    version = client.update(name, close=[(A, B)], weights={(C, B): math.inf})
    client.put_graph(build_map((1, A, C), PARALLEL, *OTHERS), name, **STRICT)
    assert client.put_graph(graph, name, **STRICT) == version


def test_reopening_at_a_point_lifts_an_unmatched_direction_too(client):
    def build_graph(*edges):
        positions = {node: Point(x=node, y=0) for node in range(3)}
        return Graph.from_edges([*edges, (1, 2)], directed=True, positions=positions)

    name = named(client, both_ways := build_graph((0, 1), (1, 0)))
    client.update(name, close=[(0, 1), (1, 0)])
    client.put_graph(build_graph((0, 1)), name, on_dropped=len)
    client.update(name, reopen=[Point(x=0.5, y=0)])
    assert client.put_graph(both_ways, name, **STRICT) == both_ways.hash


def test_a_download_that_is_put_back_changes_nothing(client, learned_name):
    version = client.update(learned_name, weights={(A, B): 400})
    assert client.put_graph(client.get_graph(learned_name), learned_name) == version
