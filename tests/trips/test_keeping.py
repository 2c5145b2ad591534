"""What is learned is the user's data: it outlives edits, uploads, faults and a full cache."""

import math
import random
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from qroute import Client, Conflict, Graph, InvalidRequest, LearnQuery, Point, Trip
from qroute.graph.overlay.correspondence import Arcs, match_graphs
from qroute.store.server import Server
from tests.support import shapes
from tests.support.clients import named
from tests.support.processes import wait_until

EDGES = [("a", "b", 10, 1), ("b", "c", 10, 2), ("c", "d", 10, 3), ("a", "d", 35, 4)]
TRIPS = [Trip(edges=[id_], cost=cost) for id_, cost in ((1, 60), (2, 20), (3, 20), (4, 70))] * 50


@pytest.fixture
def name(service):
    service.learn(name := named(service, Graph.from_edges(EDGES)), TRIPS)
    return name


def by_id(client, name, ids=(1, 2, 3, 4)):
    return [forecast.cost for forecast in client.forecast(name, [Trip(edges=[i]) for i in ids])]


def test_a_learned_weight_follows_its_given_one(service, name):
    slow, usual, _, long = by_id(service, name)
    assert (slow, usual) == pytest.approx((60, 20), rel=0.05)
    service.update(name, weights={1: 5, 2: math.inf, 3: {"weight": 1, "learned": 9}})
    assert by_id(service, name, [1, 3, 4]) == pytest.approx([slow / 2, 9, long])
    assert service.solve(name, "b", "c", weight="learned").edge_ids == [1, 4, 3]
    with pytest.raises(InvalidRequest, match="lift that bar first"):
        service.update(name, weights={2: {"learned": 5}})
    service.update(name, weights={1: 0, 2: 10})
    service.update(name, weights={1: 10}, add=[("d", "e", 10, 5)])
    assert by_id(service, name, [1, 2]) == [slow, usual]
    assert by_id(service, name, [5]) == pytest.approx([20], rel=0.1)


def test_it_outlives_added_and_removed_edges(service, name):
    before = service.forecast(name, TRIPS[:3])
    service.update(name, default_weight="learned")
    service.update(name, remove=[4], add=[(0, "a", 10, 0), ("a", "b", 1, "parallel")])
    assert service.forecast(name, TRIPS[:3]) == before
    assert service.graph_info(name).weight_names == ["learned", "weight"]
    with pytest.raises(InvalidRequest, match="leave it out of add"):
        service.update(name, add=[("x", "y", {"weight": 1, "learned": 2})])


@pytest.mark.parametrize("keep_closures", [True, False])
def test_it_and_the_default_weight_outlive_a_new_upload(service, name, keep_closures):
    before, key = by_id(service, name), service.update(name, default_weight="learned")
    assert service.put_graph(Graph.from_edges(EDGES), name) == key
    assert service.put_graph(service.get_graph(name), name) == key
    edges = [(0, "a", 10, 0), ("b", "a", 20, "renamed"), *EDGES[1:3]]
    service.put_graph(
        Graph.from_edges(edges, directed=True), name, keep_closures=keep_closures, on_unmatched=bool
    )
    assert by_id(service, name, ["renamed", 2, 3]) == before[:3]
    assert service.solve(name, "b", "c").cost == before[1]


def test_it_outlives_a_weight_in_other_units(service, name):
    before = by_id(service, name)
    edges = [(u, v, {"minutes": w / 60}, id_) for u, v, w, id_ in [*EDGES, ("d", "e", 10, 5)]]
    service.put_graph(Graph.from_edges(edges), name)
    assert by_id(service, name) == pytest.approx(before)
    assert by_id(service, name, [5]) == pytest.approx([20], rel=0.1)


def test_a_default_weight_carries_over_without_any_learning(service):
    graph = Graph.from_edges([("a", "b", {"seconds": 1, "metres": 9})])
    service.update(name := named(service, graph), default_weight="metres")
    service.put_graph(graph, name)
    assert service.solve(name, "a", "b").cost == 9
    assert service.update(name, default_weight="seconds") == graph.hash


def test_a_download_takes_it_along_and_it_can_be_dropped(service, name):
    graph, copy = Graph.from_edges(EDGES), service.get_graph(name)
    assert service.forecast(other := named(service, copy), TRIPS) == service.forecast(name, TRIPS)
    service.update(name, default_weight="learned")
    service.update(name, turns={("a", "b", "c"): 5})
    assert service.update(name, forget=True) == graph.hash
    assert service.put_graph(graph, other, keep_learned=False) == graph.hash
    assert service.put_graph(copy, name) == copy.hash
    assert service.graph_info(name).weight_names == ["weight", "learned"]
    service.put_graph(copy.with_default("learned"), name, keep_learned=False)
    assert service.put_graph(graph, name) == copy.with_default("learned").hash


def test_edges_are_found_again_by_their_ends_and_ids():
    def list_arcs(arcs):
        ends = ([arcs.graph.labels[node] for node in end] for end in (arcs.tails, arcs.heads))
        ids = arcs.graph.topology.edge_ids(arcs.edges) or [None] * len(arcs.edges)
        return list(zip(*ends, ids, strict=True))

    for rng in map(random.Random, range(200)):
        directed = rng.random() < 0.5
        # An id stays on one pair of nodes, so that no edge counts as split.
        old, new = (
            Arcs(
                Graph.from_edges(
                    [
                        (u, v, 1, rng.choice([None, f"{sorted((u, v))}", f"{u} {v} {version}"]))
                        for u, v in (rng.choices(range(4), k=2) for _ in range(9))
                    ],
                    directed=directed,
                )
            )
            for version in range(2)
        )
        found, had, has = match_graphs(old, new).pairs, list_arcs(old), list_arcs(new)
        pairs = [(had[i], has[j]) for i, j in zip(found.old, found.new, strict=True)]
        assert len({*found.old}) == len({*found.new}) == len(pairs)
        assert all(before[:2] == after[:2] for before, after in pairs)
        assert sum(a == b for a, b in pairs) == (Counter(had) & Counter(has)).total()
        assert len(pairs) == (Counter(e[:2] for e in had) & Counter(e[:2] for e in has)).total()


def test_a_repeated_request_counts_once(service, name):
    first = service.learn(name, TRIPS, request_id="monday")
    later = service.update(name, close=[4])
    assert service.learn(name, TRIPS, request_id="monday") == first
    assert (service.graph_info(name).hash, service.graph_info(name).trips) == (later, 400)
    with pytest.raises(Conflict):
        service.learn(name, TRIPS[1:], request_id="monday")


@pytest.mark.parametrize("reset", ["forget", "upload", "delete"])
def test_a_request_id_is_free_once_its_trips_are_forgotten(service, name, reset):
    service.learn(name, TRIPS, request_id="monday")
    if reset == "forget":
        service.update(name, forget=True)
    elif reset == "delete":
        service.delete_graph(name)
    service.put_graph(Graph.from_edges(EDGES), name, keep_learned=reset != "upload")
    for _ in range(2):
        service.learn(name, TRIPS, request_id="monday")
        assert service.graph_info(name).trips == len(TRIPS)


def test_a_request_id_does_not_expire_and_keeps_only_a_summary(cluster):
    client, prefix = cluster.client(), "qroute:v1:"
    name, trips = (
        named(client, Graph.from_edges(EDGES)),
        [Trip(edges=[f"no {i}"], cost=9) for i in range(5000)],
    )
    query = LearnQuery(trips=[*trips, *TRIPS], request_id="monday")
    first = client.submit_query(name, query).result()
    assert len(first.rejected) == 5000
    [(request, result_key)] = map(
        bytes.split, cluster.raw.lrange(f"{prefix}commands:{name}", 0, -1)
    )
    assert cluster.raw.hstrlen(f"{prefix}receipts", request) < 8000
    assert cluster.raw.zscore(f"{prefix}receipt_ends", request) is None

    cluster.raw.unlink(result_key)
    repeated = client.submit_query(name, query).result()
    assert (repeated.used, repeated.rejected[:20]) == (first.used, first.rejected[:20])
    assert "4,979 later trips" in repeated.rejected[20].reason
    assert client.graph_info(name).trips == len(TRIPS)


def test_batches_and_updates_that_race_all_take_effect(cluster):
    name = named(cluster.client(), Graph.from_edges(EDGES))

    def change(turn):
        client = cluster.client()
        client.update(name, add=[("d", turn, 1)])
        key = client.learn(name, [*TRIPS[:4], Trip(nodes=["d", turn], cost=2)]).graph_hash
        return client.get_graph(key).estimates.trips <= client.graph_info(name).trips

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(change, range(12)))
    info = cluster.client().graph_info(name)
    assert (info.trips, info.edge_count) == (60, 16)


def test_it_counts_once_through_a_killed_worker_and_is_never_evicted(new_cluster):
    cluster = new_cluster(lease=1, redis_cache_bytes=100_000)
    client, graph = cluster.client(), shapes.grid(10_000)
    name, trips = named(client, graph), [Trip(nodes=[0, 1, 2], cost=99)] * 5
    job = client.submit_query(name, LearnQuery(trips=trips))
    dies = "import os, qroute.store.leases as leases; leases.finish = lambda *_: os._exit(9)"
    command = [sys.executable, "-c", f"{dies}\nfrom qroute_service.cli import main; main()"]
    assert cluster.worker(command=[*command, "worker"]).wait(60) == 9
    cluster.worker()
    assert job.result().used == client.graph_info(name).trips == 5
    for start in range(20):
        client.within(name, start, math.inf)
    assert client.status().counters["evictions"]
    assert cluster.client().get_graph(name).hash == job.result().graph_hash


def test_queries_and_updates_go_on_while_traces_are_matched(new_cluster, tmp_path):
    cluster, positions = new_cluster(), {n: Point(x=10 * n, y=0) for n in range(100)}
    client = cluster.client()
    name = named(client, Graph.from_edges([(n, n + 1) for n in range(99)], positions=positions))
    holds = (
        "import pathlib, time; from qroute_worker.engine.matching.matcher import Matcher\n"
        "def held(*arguments, match_trace=Matcher.match_trace):\n"
        "    print('matching', flush=True)\n"
        f"    while not pathlib.Path({str(tmp_path / 'go')!r}).exists(): time.sleep(0.01)\n"
        "    return match_trace(*arguments)\n"
        "Matcher.match_trace = held; from qroute_service.cli import main; main()"
    )
    worker = cluster.worker(command=[sys.executable, "-c", holds, "worker"])
    trips = [Trip(points=list(positions.values()), cost=500)] * 101
    job = client.submit_query(name, LearnQuery(trips=trips))
    wait_until(lambda: "matching" in worker.log)
    assert not cluster.raw.keys("*:line:*")  # it has not taken the name's turn
    client.update(name, close=[(50, 51)])
    assert client.solve(name, 0, 9).cost == 9
    (tmp_path / "go").touch()
    assert (job.result().used, len(client.closures(name))) == (101, 1)
    assert worker.log.count("matching") == len(trips)


def test_a_batch_counts_once_though_replies_are_lost(cluster):
    name, lost = named(cluster.client(), Graph.from_edges(EDGES)), set()

    class Lossy(redis.Connection):
        def read_response(self, **options):
            reply = super().read_response(**options)
            status = reply[0] if isinstance(reply, list) and reply else None
            if status in (b"queued", b"done") and status not in lost:
                lost.add(status)
                raise redis.ConnectionError
            return reply

    with Client(Server(lambda: Lossy("127.0.0.1", cluster.port, protocol=2), None)) as client:
        assert client.learn(name, TRIPS).used == client.graph_info(name).trips == len(TRIPS)
    assert lost == {b"queued", b"done"}


def test_a_report_takes_no_room_in_the_client(cluster):
    client = cluster.client()
    name, cache = named(client, Graph.from_edges(EDGES)), client._operations.executor.cache
    used = cache.used
    reports = [client.learn(name, TRIPS) for _ in range(2)]
    assert reports[0].graph_hash != reports[1].graph_hash
    assert cache.used == used
