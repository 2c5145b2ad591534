"""Clients that have an engine."""

import asyncio
import itertools
import os
import signal
import threading
from types import SimpleNamespace

import pytest

from qroute import (
    AsyncClient,
    Client,
    InvalidRequest,
    NoRoute,
    Sampling,
    UnknownGraph,
    WaitTimeout,
)
from qroute.store.links import ENGINE_THREADS
from qroute_service import embedded
from qroute_worker import Engine
from qroute_worker.engine import runtime
from qroute_worker.engine.q_learning import tables
from tests.support import shapes
from tests.support.clients import both_clients, connected
from tests.support.oracle import EIGHT, HOPS_TO_SEVEN
from tests.support.processes import TIMEOUT_SECONDS, free_port


@both_clients
def test_quick_queries_need_no_worker_and_make_no_job(empty_cluster, flavour):
    cluster = empty_cluster()
    cluster.client().put_graph(EIGHT, "city", goal=7)
    with connected(flavour, cluster.url, engine=Engine()) as client:
        assert client.cached("city", 3) is None
        assert client.solve("city", 3).nodes == client.cached("city", 3).nodes == [3, 2, 7]
        assert client.cached("city", 0) is None
        assert client.solve("city", 3, via=[6]).cost == 7
        assert client.nearest("city", 0, [3, 4]).nodes == [0, 1, 4]
        assert client.matrix("city", range(8), [7]).ravel().tolist() == HOPS_TO_SEVEN
        assert client.within("city", 7, 1) == {7: 0, 2: 1, 4: 1}
        assert [route.cost for route in client.alternatives("city", 0)] == [3, 3, 4]
        assert [route.cost for route in client.solve_many("city", [(0, 7)] * 300)] == [3] * 300
        with pytest.raises(NoRoute):
            client.solve("city", 0, avoid_nodes=[1])

        version = cluster.client().update("city", close=[(2, 7)])
        route = client.solve("city", 3)
        assert (route.cost, route.graph_hash) == (4, version)
        assert client.status().counters["submitted"] == 0


@both_clients
def test_long_work_and_every_submit_go_to_the_queue(empty_cluster, flavour):
    cluster, large = empty_cluster(), shapes.grid(40_000)
    with connected(flavour, cluster.url, engine=Engine()) as client:
        client.solve(EIGHT, 0, 7)
        jobs = [client.submit(EIGHT, 0, 7).id]
        for ask in (
            lambda: client.solve(EIGHT, 1, 7, method=Sampling(), timeout=0.05),
            lambda: client.solve(EIGHT, 2, 7, timeout=0),
            lambda: client.train(EIGHT, 7, timeout=0.05),
            lambda: client.matrix(large, range(200), range(200), timeout=1),
        ):
            with pytest.raises(WaitTimeout) as caught:
                ask()
            jobs.append(caught.value.job_id)
        assert client.status().waiting == 5
        cluster.worker()
        assert [client.job(job).result().cost for job in jobs[:3]] == [3, 2, 1]


def test_work_that_turns_out_long_moves_to_the_queue(cluster, monkeypatch):
    def verify_slowly(*_):
        clock.seconds += 0.6 * runtime.MAX_CLIENT_SECONDS
        return True

    clock = SimpleNamespace(seconds=0, monotonic=lambda: clock.seconds)
    monkeypatch.setattr(runtime, "time", clock)
    monkeypatch.setattr(tables, "verify_q_table", verify_slowly)
    client, graph = cluster.client(engine=Engine()), shapes.chain(10, seed=1234)
    before = client.status().counters["submitted"]
    assert client.matrix(graph, range(9), range(9)).diagonal().tolist() == [0] * 9
    assert client.status().counters["submitted"] == before + 1


def test_a_graph_that_the_client_cannot_keep_goes_to_the_queue(cluster):
    key = cluster.client().put_graph(shapes.chain(10_000, seed=4321))
    client = cluster.client(engine=Engine(), client_cache_bytes=100_000)
    before = client.status().counters["submitted"]
    assert client.solve(key, 0, 2).nodes == [0, 1, 2]
    assert client.status().counters["submitted"] == before + 1


@both_clients
def test_a_table_that_a_worker_stored_is_not_learned_again(cluster, monkeypatch, flavour):
    graph = shapes.grid(40_000, seed=77)
    cluster.client().train(graph, 5)
    monkeypatch.delattr(tables, "learn_by_sweep")
    with connected(flavour, cluster.url, engine=Engine()) as client:
        assert (
            client.matrix(graph.hash, [900, 39_999], [5])[0]
            == cluster.client().solve(graph, 900, 5).cost
        )


@both_clients
def test_prepared_route_follows_its_name(cluster, flavour):
    other, name = cluster.client(), f"moving {flavour}"
    other.put_graph(EIGHT, name)
    with connected(flavour, cluster.url, engine=Engine()) as client:
        client.prepare(name)
        for _ in range(3):
            route = client.solve(name, 0, 7)
        other.update(name, close=[tuple(route.nodes[:2])])
        with pytest.raises(NoRoute):
            client.solve(name, 0, 7)
        other.delete_graph(name)
        with pytest.raises(UnknownGraph):
            client.solve(name, 0, 7)


def test_a_graph_in_hand_needs_no_redis():
    with Client(f"redis://127.0.0.1:{free_port()}", engine=Engine()) as client:
        assert client.solve(shapes.unit_grid(40_000), 0, 39_999).cost == 398


def test_the_hash_of_a_graph_that_was_never_sent_works():
    with embedded() as client:
        key = client.solve(EIGHT, 0, 7).graph_hash
        assert client.status().counters["submitted"] == 0
        assert client.solve(key, 3, 7).cost == client.submit(key, 1, 7).result().cost == 2
        assert client.get_graph(key) == EIGHT
        assert client.graph_info(key).node_count == 8
        client.delete_graph(key)
        with pytest.raises(UnknownGraph):
            client.solve(key, 0, 7)


def test_an_event_loop_goes_on_while_the_engine_works(server, monkeypatch):
    began, resume, sweep = threading.Event(), threading.Event(), tables.learn_by_sweep

    def paused(*arguments):
        began.set()
        assert resume.wait(TIMEOUT_SECONDS), "the loop was blocked"
        return sweep(*arguments)

    async def solve():
        async with AsyncClient(server, engine=Engine()) as client:
            matrix = asyncio.create_task(client.matrix(EIGHT, [3], [7]))
            await asyncio.to_thread(began.wait, TIMEOUT_SECONDS)
            resume.set()
            return await matrix

    monkeypatch.setattr(tables, "learn_by_sweep", paused)
    assert asyncio.run(solve()).item() == 2


def test_a_busy_engine_leaves_the_loops_threads_free_and_queues_the_rest(cluster, monkeypatch):
    resume, sweep, began = threading.Event(), tables.learn_by_sweep, []

    def paused(*arguments):
        began.append(True)
        assert resume.wait(TIMEOUT_SECONDS)
        return sweep(*arguments)

    async def solve():
        async with AsyncClient(cluster.url, engine=Engine()) as client:
            graphs = [shapes.chain(5, seed=seed) for seed in range(ENGINE_THREADS + 40)]
            tasks = [asyncio.create_task(client.matrix(graph, [2], [2])) for graph in graphs]
            early = [await task for task in itertools.islice(asyncio.as_completed(tasks), 40)]
            await asyncio.to_thread(resume.set)
            return early, await asyncio.gather(*tasks)

    monkeypatch.setattr(tables, "learn_by_sweep", paused)
    early, every = asyncio.run(solve())
    assert (len(early), len(began)) == (40, ENGINE_THREADS)
    assert {matrix.item() for matrix in every} == {0}


def test_a_graph_in_hand_answers_while_redis_hangs(new_cluster):
    cluster = new_cluster()
    key = cluster.client().put_graph(shapes.unit_grid(40_000))
    client = cluster.client(engine=Engine())
    client.solve(key, 0, 1)
    cluster.redis.suspend()
    try:
        assert [client.solve(key, 0, goal).cost for goal in (2, 3, 4)] == [2, 3, 4]
    finally:
        cluster.redis.send_signal(signal.SIGCONT)


def test_an_engine_survives_a_fork_in_the_middle_of_its_work(server):
    engine = Engine()
    with Client(server, engine=engine) as client:
        with engine.cache._lock:
            if (child := os.fork()) == 0:
                try:
                    os._exit(client.solve(EIGHT, 3, 7).cost != 2)
                finally:
                    os._exit(2)
        assert os.waitpid(child, 0)[1] == 0


def test_the_class_is_not_taken_for_an_engine():
    with pytest.raises(InvalidRequest, match=r"Engine\(\)"):
        Client(engine=Engine)
