"""What users have stored must open in every later release. Never regenerate these values."""

import base64
import json
import math

import networkx as nx
import pytest

import qroute
from qroute import Graph, InvalidGraph, NoRoute, Point, Sampling, Trip
from qroute.packing import unpack
from qroute.queries import read_query
from qroute.queries.answer import read_answer
from qroute.store.migrations.results import migrate_query_fields, migrate_result
from tests.support.oracle import EIGHT, EIGHT_EDGES
from tests.support.public_data import ROOT

DEPOT = Graph.from_edges(
    [
        ("dock", 7, 2, "ramp"),
        ("dock", 7, 1.5, 11),
        (7, (3, 4), 0.25),
        ("dock", "7", 1),
        ("7", (3, 4), 9),
        ("dock", (3, 4), 0.5),
        ("dock", "é", 0),
        ("é", (3, 4), 0),
    ],
    directed=True,
    nodes=[-(2**63)],
)
SQUARE = Graph.from_grid([[1, 1], [1, 1]])
DEPOT_WITH_CLOSURES = "b8283d78a6def3c5ae926f37a60f037e4fa6bfe4da68d0bd253d096f7f6192a7"


def restore(cluster, fixture):
    stored = json.loads((ROOT / "tests/fixtures" / fixture).read_text())
    for key, dump in stored["dumps"].items():
        cluster.raw.restore(key, 0, base64.b64decode(dump))
    return stored


def test_graphs_keep_their_hashes():
    assert [graph.hash for graph in (EIGHT, DEPOT, SQUARE, Graph.from_edges([]))] == [
        "c16c5e9bee6dcaaa87d837bb0ad14fef155f05d094af0e9e7159bffa57f2efa4",
        "ed6610b78123dd53bfd87a07ef402b7132d7f685f5df340c918ccd4156411279",
        "7bf89fa8cfc11963adb7957427afb41ed019b86af3807481b8afa0ef2c8dfc67",
        "0caf02e1523ed79eff363be3e9055e19703506720316c8ab55232e29d8be1609",
    ]


def test_a_redis_of_format_v1_opens_whole(empty_cluster):
    """The fixture holds a `DUMP` of each key: graphs, a name, a table, a result and a job."""
    cluster = empty_cluster()
    stored = restore(cluster, "redis-v1.json")
    client = cluster.client()
    assert [(info.name, info.hash, info.goal) for info in client.graphs()] == [
        (None, SQUARE.hash, None),
        ("depot", DEPOT_WITH_CLOSURES, (3, 4)),
    ]
    route = client.job(stored["finished_job"]).result()
    assert (route.nodes, route.edge_ids, route.cost) == (["dock", 7, (3, 4)], [11, None], 1.75)
    assert (route.totals, client.graph_info("depot").weight_names) == ({"weight": 1.75}, ["weight"])
    assert client.cached("depot", "dock") == route

    cluster.worker()
    assert client.job(stored["waiting_job"]).result().cost == 9
    assert client.status().counters["trainings"] == 1
    assert client.solve(SQUARE.hash, (0, 0), (1, 1)).cost == 2**0.5
    assert client.update("depot", reopen=[("dock", (3, 4))], reopen_nodes=["é"]) == DEPOT.hash


def every_kind(start):
    slow = Sampling(steps=30_000_000)
    return {
        "via": qroute.RouteQuery(start=start, goal=7, via=[6, 1], avoid_edges=[(4, 7)]),
        "no route": qroute.RouteQuery(start=start, goal=7, avoid_nodes=[2, 4]),
        "batch": qroute.BatchQuery(pairs=[(start, 7), (start, 6), (start, 5)]),
        "sliced batch": qroute.BatchQuery(pairs=[(start, 7), (start, 6)], method=slow),
        "nearest": qroute.NearestQuery(start=start, goals=[6, 7]),
        "matrix": qroute.MatrixQuery(starts=[start], goals=[7, 6]),
        "within": qroute.WithinQuery(start=start, budget=math.inf),
        "alternatives": qroute.AlternativesQuery(start=start, goal=6, k=2, max_overlap=0.9),
        "train": qroute.TrainQuery(goal=start, method=Sampling(steps=5)),
    }


@pytest.mark.parametrize(("state", "start"), [("finished", 0), ("waiting", 3)])
def test_every_kind_of_job_of_format_v1_keeps_its_id_and_its_answer(empty_cluster, state, start):
    cluster, hops = empty_cluster(), nx.shortest_path_length(nx.Graph(EIGHT_EDGES), start)
    ids, client = restore(cluster, "redis-v1-kinds.json")[state], cluster.client()
    jobs = {name: client.submit_query("exits", query) for name, query in every_kind(start).items()}
    assert {name: job.id for name, job in jobs.items()} == ids
    if state == "waiting":
        cluster.worker()

    def result(name):
        return client.job(ids[name]).result()

    assert result("via").cost == hops[6] + 4
    assert [leg.nodes for leg in jobs["via"].result().legs[1:]] == [[6, 5, 1], [1, 2, 7]]
    with pytest.raises(NoRoute):
        result("no route")
    assert [route.totals["weight"] for route in result("batch")] == [hops[7], hops[6], hops[5]]
    assert [route.cost for route in result("sliced batch")] == [hops[7], hops[6]]
    assert result("nearest").cost == min(hops[6], hops[7])
    assert result("matrix").tolist() == [[hops[7], hops[6]]]
    assert result("within") == hops
    assert result("alternatives")[0].cost == hops[6]
    assert result("train").score_steps == [1, 2, 3, 4, 5]
    assert client.update("exits", close=[(0, 1)], request_id="monday") == EIGHT.hash


def test_closures_of_format_v1_have_the_empty_reason_and_outlive_an_upload(empty_cluster):
    cluster = empty_cluster()
    stored, client = restore(cluster, "redis-v1.json"), cluster.client()
    assert [(c.edge, c.node, c.reasons) for c in client.closures("depot")] == [
        (("dock", (3, 4)), None, [""]),
        (None, "é", [""]),
    ]
    assert client.put_graph(DEPOT, "depot") == DEPOT_WITH_CLOSURES
    [job] = client.jobs()
    assert (job.id, job.kind, job.status) == (stored["waiting_job"], "route", "queued")
    assert client.job(job.id).cancel()
    assert client.status().waiting == 0


TOWN_CLOSURES = [
    ((5, 2), None, ["market"]),
    ((2, 5), None, ["market", "roadworks"]),
    (None, 4, ["flood"]),
]
TOWN_TRIPS = [Trip(nodes=[1, 2, 3], at="2027-01-04T08:15"), Trip(nodes=[5, 6])]


def test_a_map_of_release_0_2_0_opens_whole(empty_cluster, tmp_path):
    """Commit 41dafdd wrote the fixture, and the values under `expected`."""
    cluster = empty_cluster()
    stored, client = restore(cluster, "redis-v1-maps.json"), cluster.client()
    expected = stored["expected"]

    def check_town(name):
        info = client.graph_info(name)
        assert (info.hash, info.goal, info.trips) == (expected["hash"], 6, 120)
        assert [(c.edge, c.node, c.reasons) for c in client.closures(name)] == TOWN_CLOSURES
        for forecast, values in zip(
            client.forecast(name, TOWN_TRIPS), expected["forecasts"], strict=True
        ):
            assert forecast == pytest.approx(values)

    assert client.job(stored["uncollected_job"]).result().cost == expected["uncollected_cost"]
    cluster.worker()
    assert client.job(stored["waiting_job"]).result().cost == pytest.approx(
        expected["route_costs"][1]
    )
    assert client.solve("town", 1, 5).cost == pytest.approx(expected["route_costs"][0])
    check_town("town")
    client.export_graph("town", tmp_path / "town.qroute")
    client.import_graph(tmp_path / "town.qroute", "copy")
    check_town("copy")

    # An update had banned the turn 3-2-1 and made a weight infinite. The file has neither.
    town = qroute.read_graph(ROOT / "examples/town.osm")
    client.put_graph(town, "town", goal=6)
    check_town("town")
    client.update("town", reopen=[Point(lat=52.001, lon=4.004)], reason="market")
    assert [c.reasons for c in client.closures("town")] == [["roadworks"], ["flood"]]
    # The file's own ban of 1-2-5 was not taken for an update's.
    client.put_graph(town.with_turns(), "town")
    turns = client.get_graph("town").turns
    assert [town.labels[node] for node in turns.nodes] == [3, 2, 1]


def test_nan_that_release_0_2_0_learned_reaches_no_query_and_is_repaired(empty_cluster):
    cluster = empty_cluster()
    stored, client = restore(cluster, "redis-v1-maps.json"), cluster.client()
    damaged_hash = client.graph_info("line").hash
    cluster.worker()
    assert client.solve(damaged_hash, 0, 4).cost == 240
    with pytest.raises(InvalidGraph, match="NaN"):
        client.solve(damaged_hash, 0, 4, weight="learned")
    with pytest.raises(InvalidGraph, match="NaN"):
        client.forecast(damaged_hash, [Trip(nodes=[0, 1])])
    assert client.job(stored["waiting_learn_job"]).result().used == 50
    weights = client.get_graph("line").weight("learned").values
    assert weights.tolist() == pytest.approx([100, 100, 600, 200], rel=0.1)


def test_the_first_worker_evicts_cached_results_of_grids_once(empty_cluster):
    """Earlier releases cached routes past the corners of closed cells under the same job ids."""
    cluster = empty_cluster()
    client, worker = cluster.client(), cluster.worker()
    routes = [(SQUARE, (0, 0), (1, 1)), (EIGHT, 0, 7)]
    for route in routes:
        client.solve(*route)
    for is_first, expected in ((False, [True, True]), (True, [False, True])):
        worker.end()
        if is_first:
            cluster.raw.delete("qroute:v1:migrations")
        worker = cluster.worker()
        client.solve(EIGHT, 1, int(is_first))
        assert [bool(cluster.client().cached(*route)) for route in routes] == expected


TREE_RESULTS = json.loads((ROOT / "tests/fixtures/results-v1-trees.json").read_text())


@pytest.mark.parametrize("name", TREE_RESULTS)
def test_routes_that_release_0_2_0_stored_as_trees_read_as_they_did(name):
    """Commit 502e544 wrote each record, and the JSON that it made of it."""
    stored = TREE_RESULTS[name]
    answer = read_answer(migrate_result(unpack(base64.b64decode(stored["record"])), None))
    assert json.loads(json.dumps(answer.document())) == stored["document"]
    if "geojson" in stored:
        assert json.loads(json.dumps(answer.geojson())) == stored["geojson"]


def test_waiting_jobs_of_release_0_2_0_keep_their_options():
    batch = read_query(
        '{"kind": "batch+runs", "pairs": [[0, 7]], "runs": true}', migrate_query_fields
    )
    matrix = read_query(
        '{"kind": "matrix+with_spots", "starts": [0], "goals": [7], "with_spots": true}',
        migrate_query_fields,
    )
    assert (batch, matrix.with_snaps) == (qroute.BatchQuery(pairs=[(0, 7)]), True)
