import asyncio
import itertools
import math
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import redis
from hypothesis import given
from hypothesis import strategies as st

from qroute import (
    AsyncClient,
    Client,
    Conflict,
    Graph,
    InvalidGraph,
    InvalidRequest,
    Point,
    UnknownGraph,
    UnknownNode,
)
from qroute.graph.edits import Changes
from qroute.store import names
from qroute.store.server import Server
from tests.support import clients, shapes
from tests.support.edits import edited
from tests.support.oracle import EIGHT, WEIGHTS, samples

ACTIONS = ["close", "reopen", "weights", "add", "remove", "close_nodes", "reopen_nodes"]


def named(client, graph=EIGHT, **options):
    return clients.named(client, graph, **options)


@given(samples(max_nodes=6, max_edges=10), st.data())
def test_any_sequence_of_updates_agrees_with_networkx(service, sample, data):
    name, closed_ids, closed_nodes = named(service, sample.graph), set(), set()
    for step in range(data.draw(st.integers(1, 6))):
        action, node = data.draw(st.sampled_from(ACTIONS)), st.sampled_from(sample.nodes)
        if action == "add":
            change = (data.draw(node), data.draw(node | st.just("new")), data.draw(WEIGHTS), ~step)
            nodes = list(dict.fromkeys([*sample.nodes, change[1]]))
            sample = sample._replace(nodes=nodes, edges=[*sample.edges, change])
        elif action.endswith("_nodes"):
            change = data.draw(node)
            (closed_nodes.add if action == "close_nodes" else closed_nodes.discard)(change)
        elif sample.edges:
            edge, by_id = data.draw(st.sampled_from(sample.edges)), data.draw(st.booleans())
            change, hit = (edge[3], [edge]) if by_id else (edge[:2], sample.between(*edge[:2]))
            if action == "weights":
                change = (change, data.draw(WEIGHTS))
                edges = [(*e[:2], change[1], e[3]) if e in hit else e for e in sample.edges]
                sample = sample._replace(edges=edges)
            elif action == "remove":
                sample = sample.without(hit)
            else:
                ids = {e[3] for e in hit}
                closed_ids = closed_ids | ids if action == "close" else closed_ids - ids
        else:
            continue
        version = service.update(name, **{action: [change]})

        rest = sample.without([edge for edge in sample.edges if edge[3] in closed_ids])
        costs, pairs = rest.costs(closed_nodes), list(itertools.product(sample.nodes, repeat=2))
        for pair, route in zip(pairs, service.solve_many(name, pairs), strict=True):
            rest.check(route, *pair, costs[pair])
            assert route is None or route.graph_hash == version
    service.delete_graph(name)


def test_another_client_sees_the_update_at_once_and_the_old_hash_still_answers(cluster):
    writer, reader = cluster.client(), cluster.client()
    name = named(writer, goal=7)
    assert [reader.solve(name, start).cost for start in range(8)][3] == 2
    version = writer.update(name, close=[(7, 2)])
    route = reader.solve(name, 3)
    assert (route.cost, route.graph_hash) == (4, version)
    assert cluster.client().solve(EIGHT.hash, 3, 7).cost == 2


def test_reopening_gives_the_earlier_hash_and_its_routes(cluster):
    client = cluster.client()
    name = named(client)
    route = client.solve(name, 6, 3)
    assert client.update(name, close=[(1, 2)], close_nodes=[4], weights={(0, 1): 3}) != EIGHT.hash
    assert client.update(name, reopen=[(2, 1)], reopen_nodes=[4], weights={(0, 1): 1}) == EIGHT.hash
    assert cluster.client().cached(name, 6, 3) == route


def test_a_closed_node_can_be_left_but_not_entered(service):
    name = named(service)
    service.update(name, close_nodes=[2])
    assert service.solve_many(name, [(2, 7), (7, 2), (3, 7)])[1:] == [None, None]
    assert service.solve(name, 2, 7).cost == 1


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        ({"remove": [(0, 7)]}, InvalidRequest),
        ({"remove": ["no such id"]}, InvalidRequest),
        ({"reopen": [(1, 0)]}, InvalidRequest),
        ({"close_nodes": ["ghost"]}, UnknownNode),
        ({"weights": {(1, 2): -1}}, InvalidGraph),
        ({"expected": "0" * 64}, Conflict),
    ],
)
def test_an_update_applies_whole_or_not_at_all(service, bad, error):
    name = named(service)
    with pytest.raises(error):
        service.update(name, close=[(0, 1)], **bad)
    assert service.graph_info(name).hash == EIGHT.hash


def test_an_id_on_different_pairs_takes_no_weight(service):
    name = named(service, Graph.from_edges([(0, 1, 1, "main"), (1, 2, 1, "main")]))
    with pytest.raises(InvalidRequest, match="different pairs"):
        service.update(name, weights={"main": 2})


def test_a_retry_returns_the_first_outcome_and_changes_nothing(service):
    name = named(service)
    first = service.update(name, add=[(0, 7, 1)], expected=EIGHT.hash, request_id="r1")
    later = service.update(name, close=[(0, 1)])
    assert service.update(name, add=[(0, 7, 1)], expected=EIGHT.hash, request_id="r1") == first
    assert service.graph_info(name).hash == later


def test_a_lost_reply_applies_the_update_once(cluster):
    name, lost = named(cluster.client()), []

    class Lossy(redis.Connection):
        def read_response(self, **options):
            reply = super().read_response(**options)
            if isinstance(reply, list) and reply[:1] == [b"done"] and not lost:
                lost.append(reply)
                raise redis.ConnectionError
            return reply

    with Client(Server(lambda: Lossy("127.0.0.1", cluster.port, protocol=2), None)) as client:
        version = client.update(name, add=[(0, 7, 1)])
        assert lost == [[b"done", b"|" + version.encode()]]
        assert client.graph_info(name).edge_count == EIGHT.edge_count + 1


def test_tasks_that_share_look_ups_never_see_an_older_version(cluster):
    writer = cluster.client()
    name = named(writer, Graph.from_edges([(0, 1, 1)]))

    async def race():
        async with AsyncClient(cluster.url) as client:

            async def keep_asking():
                while True:
                    await client.solve(name, 0, 1)

            crowd = [asyncio.create_task(keep_asking()) for _ in range(8)]
            for weight in range(2, 40):
                writer.update(name, weights={(0, 1): weight})
                assert (await client.solve(name, 0, 1)).cost == weight
            for task in crowd:
                task.cancel()

    asyncio.run(race())


def test_twenty_updaters_lose_no_change(cluster):
    name = named(cluster.client(), Graph.from_edges([(n, n + 1, 1) for n in range(100)]))

    def edit(number):
        client = cluster.client()
        for edge in range(5 * number, 5 * number + 5):
            client.update(name, weights={(edge, edge + 1): 2})

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(edit, range(20)))
    assert cluster.client().solve(name, 0, 100).cost == 200


def test_a_thousand_updates_stay_in_budget_and_store_the_topology_once(new_cluster):
    cluster = new_cluster(redis_cache_bytes=300_000)
    cluster.worker()
    client, graph = cluster.client(), shapes.chain(3000)
    name = named(client, graph)
    first = client.update(name, weights={(0, 1): 0.5})
    held, sent = client.status().stored_bytes["held"], cluster.raw.info()["total_net_input_bytes"]
    client.update(name, close=[(1, 0)])
    assert cluster.raw.info()["total_net_input_bytes"] - sent < held / 10

    for step in range(1000):
        current = client.update(name, weights={(0, 1): step + 1}, request_id=str(step))
    status, fresh = client.status(), cluster.client()
    assert status.cache_bytes <= 300_000
    assert status.stored_bytes["held"] < 1.1 * held
    assert cluster.raw.dbsize() < 100
    route = fresh.solve(name, 0, 1)
    assert (route.cost, route.graph_hash) == (1000, current)
    with pytest.raises(UnknownGraph):
        fresh.solve(first, 0, 1)


def test_a_worker_does_not_load_the_topology_of_a_new_version(new_cluster):
    cluster = new_cluster()
    cluster.worker()
    client, graph = cluster.client(), shapes.grid(40_000)
    name = named(client, graph)
    client.solve(name, 0, 1)
    read = cluster.raw.info()["total_net_output_bytes"]
    client.update(name, close=[(0, 1)])
    assert len(client.solve(name, 0, 1).nodes) > 2
    assert cluster.raw.info()["total_net_output_bytes"] - read < graph.edge_count


def test_changing_one_weight_uploads_only_that_one(new_cluster):
    cluster, nodes = new_cluster(), np.arange(50_000)
    client, columns = cluster.client(), {name: np.ones(50_000) for name in ("s", "m", "kg")}
    name = named(client, Graph.from_arrays(nodes, nodes + 1, columns))
    sent = cluster.raw.info()["total_net_input_bytes"]
    client.update(name, weights={(0, 1): {"m": 7}})
    assert 400_000 < cluster.raw.info()["total_net_input_bytes"] - sent < 420_000
    assert cluster.client().get_graph(name).weight("m").values[:2].tolist() == [7, 1]


def test_a_bar_holds_under_one_weight_and_a_closure_under_all(service):
    name = named(service, Graph.from_edges([(0, 1, {"van": 1, "lorry": 2})]))

    def costs():
        return [service.matrix(name, [0], [1], weight=w).item() for w in ("van", "lorry")]

    service.update(name, weights={(0, 1): {"lorry": math.inf}})
    assert costs() == [1, math.inf]
    service.update(name, weights={(0, 1): {"lorry": 3}}, close=[(0, 1)])
    assert costs() == [math.inf, math.inf]
    service.update(name, weights={(0, 1): 5}, reopen=[(0, 1)])
    assert costs() == [5, 3]
    assert service.graph_info(name).weight_names == ["van", "lorry"]


def test_a_request_id_is_for_one_set_of_changes(service):
    name = named(service)
    first = service.update(name, close=[(0, 1), (2, 7)], weights={(1, 2): 4}, request_id="r")
    same = {"close": [[2, 7], (0, np.int64(1))], "weights": [({"integer": "1"}, 2, 4.0)]}
    assert service.update(name, **same, request_id="r") == first
    for other in ({"close": [(0, 1)]}, {"weights": {(1, 2): 5}}, {"reason": "works"}):
        with pytest.raises(Conflict, match="request id"):
            service.update(name, **same | other, request_id="r")
    with pytest.raises(InvalidRequest, match="empty"):
        service.update(name, add=[(0, 7, 1)], request_id="")
    with pytest.raises(InvalidGraph):
        service.update(name, add=[("\ud800", 7, 1)], request_id="s")
    assert service.graph_info(name).hash == first


def test_a_slow_update_gets_through_a_stream_of_quick_ones(new_cluster, monkeypatch):
    cluster, revised, attempts = new_cluster(), Changes.revised, []
    name, quick = named(cluster.client()), cluster.client()
    monkeypatch.setattr(names, "FIRST_TURN_SECONDS", 0.02)

    def get_server_ms():
        seconds, micros = cluster.raw.time()
        return seconds * 1000 + micros // 1000

    def revise_slowly(changes, *arguments):
        """The first attempt outlasts its lock, so the second must get twice its time."""
        if changes.add and not attempts:
            attempts.append(get_server_ms())
            for weight in range(2, 12):
                quick.update(name, weights={(0, 1): weight})
            attempts.append(get_server_ms())
        elif changes.add:
            key = f"qroute:v1:line_ends:{name}"
            attempts.append(cluster.raw.zrange(key, 0, -1, withscores=True)[0][1])
        return revised(changes, *arguments)

    monkeypatch.setattr(Changes, "revised", revise_slowly)
    assert cluster.client().update(name, add=[(0, 7, 1)])
    start_ms, finish_ms, second_expiry_ms = attempts
    assert second_expiry_ms - finish_ms >= 2 * (finish_ms - start_ms - 2)  # for rounding


def test_a_request_id_is_free_once_its_name_is_deleted(service):
    graph = service.get_graph(name := named(service))
    first = service.update(name, close=[(0, 1)], request_id="flood")
    service.delete_graph(name)
    with pytest.raises(UnknownGraph):
        service.update(name, close=[(0, 1)], request_id="flood")
    service.put_graph(graph, name)
    service.update(name, close=[(0, 1)], request_id="flood")
    assert service.graph_info(name).hash == first


@pytest.mark.parametrize("reference", ["ring", (0, 1), Point(x=1, y=1)])
@pytest.mark.parametrize("change", ["close", "weights"])
def test_a_repeated_reference_is_resolved_once(reference, change):
    positions = {0: Point(x=0, y=0), 1: Point(x=2, y=0)}
    graph = Graph.from_edges([(0, 1, 1, "ring")] * 2000, positions=positions)
    changes = Changes(**{change: [reference if change == "close" else (reference, 5)] * 1000})
    tracemalloc.start()
    try:
        graph = edited(graph, changes)
        assert tracemalloc.get_traced_memory()[1] < 4_000_000  # 16 MB for each array of all pairs
    finally:
        tracemalloc.stop()
    assert len(graph.closed_edges.values) == 2000 or graph.weight().values.min() == 5
    with pytest.raises(InvalidRequest, match="two weights"):
        edited(graph, Changes(weights=[(reference, 5), (reference, 4), (reference, 5)]))


def test_a_request_id_lasts_a_day(new_cluster):
    cluster = new_cluster()
    client = cluster.client()
    name = named(client)
    client.update(name, add=[(0, 7, 1)], request_id="r")
    [(receipt, end)] = cluster.raw.zrange("qroute:v1:receipt_ends", -1, -1, withscores=True)
    assert 86_000 < end / 1000 - cluster.raw.time()[0] <= 86_401
    cluster.raw.zincrby("qroute:v1:receipt_ends", -86_400_000, receipt)
    client.update(name, close=[(0, 1)])
    assert not cluster.raw.hexists("qroute:v1:receipts", receipt)


def test_racing_updates_each_upload_once_and_strand_nothing(new_cluster):
    cluster = new_cluster()
    name = named(cluster.client(), shapes.chain(20_000))
    sent = cluster.raw.info()["total_net_input_bytes"]

    def edit(number):
        client = cluster.client()
        for step in range(5):
            client.update(name, weights={(number, number + 1): 100 + step})

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(edit, range(8)))
    assert cluster.raw.info()["total_net_input_bytes"] - sent < 1.2 * 40 * 320_000
    assert cluster.client().status().stored_bytes["incoming"] == 0
    assert (cluster.client().get_graph(name).weight().values == 104).sum() == 8


def test_an_update_that_outlasts_its_turn_loses_no_change_and_strands_nothing(
    new_cluster, monkeypatch
):
    cluster = new_cluster()
    slow, quick = cluster.client(), cluster.client()
    name, revised = named(slow, shapes.chain(20_000)), Changes.revised
    monkeypatch.setattr(names, "FIRST_TURN_SECONDS", 0.05)

    def overtaken(changes, *arguments):
        monkeypatch.setattr(Changes, "revised", revised)
        quick.update(name, close=[(0, 1)], reason="second")  # waits for the turn to lapse
        return revised(changes, *arguments)

    slow.update(name, close=[(0, 1)], reason="first")
    monkeypatch.setattr(Changes, "revised", overtaken)
    slow.update(name, weights={(1, 2): 100})
    assert slow.closures(name)[0].reasons == ["first", "second"]
    assert 100 in slow.get_graph(name).weight().values
    assert slow.status().stored_bytes["incoming"] == 0
