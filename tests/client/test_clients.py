import asyncio
import contextlib
import gc
import itertools
import os
import tracemalloc
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qroute import (
    AsyncClient,
    Client,
    Graph,
    InvalidRequest,
    NoRoute,
    Sampling,
    UnknownGraph,
    UnknownJob,
    UnknownNode,
    WaitTimeout,
    WithinQuery,
)
from qroute_service import embedded
from qroute_worker import Engine
from tests.support import shapes
from tests.support.clients import connected
from tests.support.oracle import EIGHT, HOPS_TO_SEVEN, samples
from tests.support.processes import wait_until
from tests.support.workers import start_paused_worker


@pytest.fixture(params=["sync", "async"])
def client(request, cluster):
    with connected(request.param, cluster.url) as opened:
        yield opened


def fresh(nodes=50):
    """A graph that no other test has asked about."""
    return shapes.chain(nodes, seed=uuid.uuid4().int)


def test_both_clients_have_the_same_methods():
    def public(kind):
        return {name for name in dir(kind) if not name.startswith("_")}

    assert public(AsyncClient) - {"aclose"} == public(Client)


def test_a_graph_is_known_by_itself_its_hash_and_its_name(client):
    graph, name = fresh(), f"*?[a]:{{b}} ü/\\ {uuid.uuid4()}"
    assert client.put_graph(graph, name=name, goal=9) == graph.hash
    route = client.solve(graph, 6, 9)
    assert (route.nodes, route.edge_ids, route.graph_hash) == ([6, 7, 8, 9], [None] * 3, graph.hash)
    assert route == client.solve(graph.hash, 6, 9) == client.solve(name, 6)
    assert client.get_graph(name).hash == graph.hash
    assert (name, 9, 50) in [(info.name, info.goal, info.node_count) for info in client.graphs()]
    with pytest.raises(InvalidRequest, match="goal"):
        client.solve(graph.hash, 6)

    client.delete_graph(name)
    for ref in (name, graph.hash):
        with pytest.raises(UnknownGraph):
            client.solve(ref, 6, 9)


def test_every_query_through_both_clients(client):
    assert client.nearest(EIGHT, 0, [3, 4]).nodes == [0, 1, 4]
    assert client.matrix(EIGHT, range(8), [7]).ravel().tolist() == HOPS_TO_SEVEN
    assert client.within(EIGHT, 7, 1) == {7: 0, 2: 1, 4: 1}
    assert [route.cost for route in client.alternatives(EIGHT, 0, 7)] == [3, 3, 4]
    assert [route.cost for route in client.solve_many(EIGHT, [(0, 7)] * 300)] == [3] * 300
    assert client.train(EIGHT, 7, method=Sampling()).converged
    assert client.submit_query(EIGHT, WithinQuery(start=0, budget=1)).result() == {0: 0, 1: 1}


def test_a_job_is_found_from_another_client(client, cluster):
    job = client.submit(fresh(), 0, 2)
    same = cluster.client().job(job.id)
    assert same.result().nodes == [0, 1, 2]
    assert job.status() == same.status() == "done"
    assert job.result() == same.result()
    for job_id in ("nonsense", f"{'0' * 64}-{'0' * 32}"):
        with pytest.raises(UnknownJob):
            client.job(job_id)


def test_a_job_raises_what_solve_would(client):
    job = client.submit(EIGHT, 0, 7, avoid_nodes=[1])
    with pytest.raises(NoRoute):
        job.result()


def test_cached_never_queues_work(client, cluster):
    graph, submitted = fresh(), client.status().counters["submitted"]
    assert client.cached(graph, 0, 5) is None
    assert client.status().counters["submitted"] == submitted
    route = cluster.client().solve(graph, 0, 5)
    assert client.cached(graph.hash, 0, 5) == route


def test_changing_an_answer_changes_no_cache(client):
    client.solve(EIGHT, 3, 7).nodes.clear()
    client.matrix(EIGHT, [3], [7])[:] = 0
    assert client.solve(EIGHT, 3, 7).nodes == [3, 2, 7]
    assert client.matrix(EIGHT, [3], [7]).item() == 2


def test_repeats_and_new_starts_need_no_network(new_cluster):
    cluster = new_cluster()
    worker = cluster.worker()
    key, client = cluster.client().put_graph(fresh()), cluster.client()
    first = client.solve(key, 1, 2)
    for start in range(8):
        client.solve(key, start, 49)
    worker.end()
    cluster.redis.end()
    assert client.solve(key, 1, 2) == first
    assert client.solve(key, 40, 49).nodes == list(range(40, 50))


@given(samples(weights=st.floats(0, 9), max_nodes=12, max_edges=30))
def test_a_client_follows_a_table_exactly_as_a_worker_does(service, cluster, sample):
    graph, client, goal = sample.graph, cluster.client(), sample.nodes[0]
    client.train(graph, goal)
    for _ in range(4):  # so many misses fetch the table
        with contextlib.suppress(UnknownNode):
            client.cached(graph, "ghost", goal)
    pairs = [(start, goal) for start in sample.nodes]
    submitted = client.status().counters["submitted"]
    assert client.solve_many(graph, pairs) == service.solve_many(graph, pairs * 300)[: len(pairs)]
    assert client.status().counters["submitted"] == submitted


def test_long_routes_from_a_fetched_table(cluster):
    client, graph = cluster.client(), fresh(100)
    routes = [client.solve(graph, start, 0) for start in range(99, -1, -1)]
    assert routes == client.solve_many(graph, [(n, 0) for n in range(99, -1, -1)] * 3)[:100]


def test_identical_requests_make_one_job_and_one_upload(new_cluster):
    cluster, graph = new_cluster(), fresh(20_000)
    first = cluster.client().submit(graph, 0, 5, avoid_nodes=[8, 9])
    sent = cluster.raw.info()["total_net_input_bytes"]
    assert cluster.client().submit(graph, 0, 5, avoid_nodes=[9, 8, 9]).id == first.id
    cluster.client().put_graph(graph)
    assert cluster.raw.info()["total_net_input_bytes"] - sent < graph.edge_count
    assert cluster.client().submit(graph, 0, 5, method=Sampling()).id != first.id
    assert (first.status(), cluster.client().status().waiting) == ("queued", 2)

    with pytest.raises(WaitTimeout, match="no worker is alive") as caught:
        first.result(timeout=0)
    assert caught.value.job_id == first.id


def test_many_starts_make_one_training_across_workers(empty_cluster):
    cluster = empty_cluster()
    workers = [start_paused_worker(cluster, lease=60) for _ in range(3)]
    client, slow = cluster.client(), Sampling(steps=30_000_000)
    jobs = [client.submit(EIGHT, start, 7, method=slow) for start in range(8)]
    wait_until(lambda: client.status().running == len(client.status().workers) == 3)
    with pytest.raises(WaitTimeout, match="3 workers are alive"):
        jobs[0].result(timeout=0)
    for worker in workers:
        worker.resume_jobs()
    assert [job.result().cost for job in jobs] == HOPS_TO_SEVEN
    assert client.status().counters["trainings"] == 1


def test_crowds_share_a_few_connections(new_cluster):
    cluster = new_cluster()
    graph, client = fresh(1200), cluster.client()
    key = client.put_graph(graph)

    async def tasks():
        async with AsyncClient(cluster.url) as shared:
            return await asyncio.gather(*(shared.solve(key, n, n + 1) for n in range(1000)))

    with ThreadPoolExecutor(201) as pool:
        awaited = pool.submit(asyncio.run, tasks())
        threads = [pool.submit(client.solve, key, n + 1, n) for n in range(200)]
        wait_until(lambda: client.status().waiting == 1200)
        assert cluster.raw.info()["connected_clients"] <= 2 * (16 + 1) + 1
        cluster.worker()
        assert [route.nodes for route in awaited.result()] == [[n, n + 1] for n in range(1000)]
        assert [thread.result().nodes for thread in threads] == [[n + 1, n] for n in range(200)]


def test_a_client_survives_a_fork(cluster):
    client, graph = cluster.client(), fresh()
    client.solve(graph, 0, 1)

    def is_right(goals):
        return all(client.solve(graph, 0, goal).nodes[-1] == goal for goal in goals)

    if (child := os.fork()) == 0:
        try:
            os._exit(0 if is_right(range(2, 25)) else 1)
        finally:
            os._exit(2)
    assert is_right(range(25, 50))
    assert os.waitpid(child, 0)[1] == 0


def test_embedded_stacks_stand_apart():
    with embedded() as one, embedded() as other:
        one.put_graph(EIGHT, "exits", goal=7)
        assert one.submit("exits", 0).result().cost == 3
        assert other.graphs() == []


def test_one_list_for_three_options_acts_as_three_equal_lists(service):
    graph, shared = Graph.from_edges([("a", "b", 1), ("b", "c", 1, "b"), ("a", "c", 5)]), ["b"]
    assert service.solve(graph, "a", "c").nodes == ["a", "b", "c"]
    with pytest.raises(NoRoute):
        service.solve(graph, "a", "c", via=shared, avoid_nodes=shared, avoid_edges=shared)


@pytest.mark.parametrize("name", ["misses", "parts", "offered", "weights", "search"])
def test_any_string_can_name_a_node(service, name):
    graph = Graph.from_edges([(name, "x")])
    for _ in range(2):
        assert service.solve(graph, name, "x").nodes == [name, "x"]


@pytest.mark.parametrize("engine", [None, Engine(cache_bytes="1MB")], ids=["queued", "in process"])
def test_long_lists_of_goals_count_against_the_budget(server, engine):
    with Client(server, engine=engine, client_cache_bytes=1_000_000) as client:
        key = client.put_graph(shapes.chain(12_000))
        client.nearest(key, 0, [1])
        tracemalloc.start()
        try:
            for first in range(1000, 1020):
                assert (
                    client.nearest(key, first - 1, range(first, first + 10_000)).nodes[-1] == first
                )
            gc.collect()
            held = tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()
    assert held < 2_500_000


def test_a_fetched_table_is_of_its_own_weight(empty_cluster):
    cluster, nodes = empty_cluster(), range(40)
    ring = [(n, (n + 1) % 40, {"s": 1 + 99 * (n == 39), "m": 1 + 99 * (n == 0)}) for n in nodes]
    worker, client = cluster.worker(), cluster.client()
    key = client.put_graph(Graph.from_edges(ring))
    for weight, start in itertools.product("sm", range(1, 7)):
        client.train(key, 0, weight=weight)
        client.solve(key, start, 0, weight=weight)
    worker.end()
    assert client.solve(key, 30, 0, weight="s").totals == {"s": 30, "m": 129}
    assert client.solve(key, 30, 0, weight="m").totals == {"s": 109, "m": 10}


def test_an_unknown_option_is_named(client):
    with pytest.raises(InvalidRequest, match="avoid:"):
        client.solve(EIGHT, 0, 7, avoid=[1])
    with pytest.raises(InvalidRequest, match="shut:"):
        client.update("city", shut=[(0, 1)])


def test_a_route_from_a_fetched_table_has_its_shape_and_is_kept_only_once_it_repeats(cluster):
    graph, client = shapes.roads(200, seed=uuid.uuid4().int), cluster.client()
    for start in range(1, 20):
        client.solve(graph, start, 0)
    cache = client._operations.executor.cache
    used, route = cache.used, client.solve(graph, 199, 0)
    assert route.geojson()["geometry"]["coordinates"] == graph.positions[route.nodes].tolist()
    assert cache.used == used
    assert client.cached(graph, 199, 0) == route
    assert cache.used > used
