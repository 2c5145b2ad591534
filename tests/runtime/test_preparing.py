"""Preparing on real workers: in the background, and through cancellations and kills."""

import json
import signal
import subprocess
import threading

import httpx
import numpy as np
import psutil
import pytest
from scipy.sparse.csgraph import dijkstra

from qroute import (
    Graph,
    InvalidRequest,
    JobCancelled,
    JobFailed,
    PrepareQuery,
    UnknownGraph,
    WaitTimeout,
)
from qroute_service import embedded
from qroute_worker import Engine
from tests.support import shapes
from tests.support.clients import both_clients, connected
from tests.support.oracle import EIGHT, close_to
from tests.support.processes import QROUTE, wait_until
from tests.support.search_graphs import get_cached_metric
from tests.support.workers import (
    get_lease_deadline,
    start_worker_with_suspended_ordering,
    wait_for_suspended_child,
)

ROADS = shapes.roads(12_000)
COSTS = dijkstra(shapes.scipy_matrix(ROADS), indices=0)


@pytest.fixture
def cluster(empty_cluster):
    return empty_cluster(prepare_unasked=True, lease=1)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def preparations(*workers):
    """Count the logged preparations, once there is one: a job is logged after it has ended."""
    return wait_until(lambda: sum(worker.log.count(" prepare outcome") for worker in workers))


def test_a_stored_graph_is_prepared_once_for_every_engine_and_version(cluster):
    client, workers = cluster.client(), [cluster.worker(ready=False, lease=60) for _ in range(2)]
    client.put_graph(EIGHT, "small")
    client.put_graph(ROADS, "city")
    wait_until(lambda: client.graph_info("city").prepared and not client.jobs())
    far = int(COSTS.argmax())
    key = client.update("city", close_nodes=[far])
    assert [info.prepared for info in client.graphs()] == [True, False]

    engine = Engine()
    own, goals = cluster.client(engine=engine), (goal for goal in range(1, 12_000) if goal != far)

    def is_ready():
        goal = next(goals)
        assert own.solve("city", 0, goal).cost == COSTS[goal]
        return get_cached_metric(engine, own.get_graph(key))

    wait_until(is_ready)
    assert preparations(*workers) == 1
    status = client.status()
    assert (status.counters["submitted"], status.stored_bytes["uncollected"]) == (0, 0)

    client.delete_graph("city")
    client.delete_graph("small")
    assert not cluster.raw.keys("*:order:*")
    assert client.status().stored_bytes["held"] == 0


def test_no_query_waits_for_a_preparation_which_keeps_its_lease(cluster):
    worker, client = start_worker_with_suspended_ordering(cluster), cluster.client()
    client.put_graph(ROADS, "city")
    child, until = wait_for_suspended_child(worker), get_lease_deadline(cluster) + 1.5
    for goal in range(1, 12_000):
        assert client.solve("city", 0, goal).cost == COSTS[goal]
        if get_lease_deadline(cluster) > until:
            break
    [job] = client.jobs()
    assert (job.kind, job.caller, job.priority) == ("prepare", "qroute", "background")
    progress = []
    with pytest.raises(WaitTimeout, match=job.id):
        client.prepare("city", timeout=0.1, on_progress=lambda *step: progress.append(step))
    assert progress[0] == (0, 4)

    child.resume()
    assert client.prepare("city").links > ROADS.edge_count / 2
    assert (client.status().counters["requeued"], preparations(worker)) == (0, 1)


def test_a_cancelled_preparation_leaves_nothing_and_waits_to_be_asked_for(cluster):
    worker, client = start_worker_with_suspended_ordering(cluster), cluster.client()
    client.put_graph(ROADS, "city")
    child, job = wait_for_suspended_child(worker), client.submit_query("city", PrepareQuery())
    assert job.cancel()
    with pytest.raises(JobCancelled):
        job.result()
    wait_until(lambda: has_ended(child) and not cluster.raw.keys("*:lock:*"))
    client.update("city", close_nodes=[5])
    assert not cluster.raw.keys("*:order:*") + cluster.raw.keys("*:wanted") + client.jobs()
    assert client.prepare("city").prepared


def test_deleting_a_graph_ends_its_preparation(cluster):
    worker, client = start_worker_with_suspended_ordering(cluster), cluster.client()
    key = client.put_graph(ROADS, "city")
    child = wait_for_suspended_child(worker)
    client.delete_graph("city")
    with pytest.raises(UnknownGraph):
        client.graph_info(key)
    wait_until(lambda: has_ended(child))
    assert not any(client.status().stored_bytes.values())
    client.put_graph(ROADS, "city")
    wait_until(lambda: client.graph_info("city").prepared)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_another_worker_takes_over(cluster, how):
    worker, client = start_worker_with_suspended_ordering(cluster), cluster.client()
    job = client.submit_query(client.put_graph(ROADS), PrepareQuery())
    child = wait_for_suspended_child(worker)
    worker.end(how)
    wait_until(lambda: has_ended(child))
    successor = cluster.worker()
    assert job.result().prepared
    successor.wait_for(f"attempt={2 if how == signal.SIGKILL else 1}")
    assert not client.status().failures


def test_the_death_of_the_ordering_process_fails_only_its_job(cluster):
    worker, client = start_worker_with_suspended_ordering(cluster), cluster.client()
    job = client.submit_query(ROADS, PrepareQuery())
    wait_for_suspended_child(worker).kill()
    with pytest.raises(JobFailed, match="out of memory"):
        job.result()
    assert client.prepare(ROADS).prepared


def test_a_random_graph_is_judged_unsuitable_once(cluster):
    ends = np.random.default_rng(0).integers(20_000, size=(2, 60_000))
    graph, client, worker = Graph.from_arrays(*ends), cluster.client(), cluster.worker()
    before = psutil.Process(worker.pid).memory_info().rss
    client.put_graph(graph, "web")
    report = client.prepare("web")
    assert (report.prepared, report.nbytes, client.graph_info("web").prepared) == (False, 0, False)
    assert "shortcuts" in report.reason
    assert psutil.Process(worker.pid).memory_info().rss < before + 50_000_000
    worker.end()

    successor = cluster.worker()
    client.update("web", close=[ends[:, 0].tolist()])
    assert not cluster.raw.keys("*:wanted")
    job = client.submit_query("web", PrepareQuery())
    while job.status() != "done":
        assert not psutil.Process(successor.pid).children()
    assert job.result().reason == report.reason


def test_a_graph_that_is_much_used_is_prepared_though_it_was_never_stored(cluster):
    cluster.worker()
    engine, goals = Engine(), iter(range(1, 12_000))
    client = cluster.client(engine=engine)

    def is_ready():
        for goal in [next(goals) for _ in range(5)]:
            assert client.solve(ROADS, 0, goal).cost == COSTS[goal]
        return get_cached_metric(engine, ROADS)

    wait_until(is_ready)
    assert client.cached(ROADS, 0, 11_999) is None
    route = client.solve(ROADS, 0, 11_999)
    assert client.cached(ROADS, 0, 11_999) == route == client.solve(ROADS.hash, 0, 11_999)


def test_only_the_last_of_a_stream_of_topologies_is_prepared(cluster):
    client = cluster.client()
    client.put_graph(ROADS, "city")
    for node in range(5):
        client.update("city", add=[(node, 11_999, 1)])
    assert client.status().waiting == 0
    worker = cluster.worker()
    assert client.solve("city", 4, 11_999).cost == 1
    wait_until(lambda: client.graph_info("city").prepared and not client.jobs())
    assert (preparations(worker), cluster.raw.keys("*:wanted")) == (1, [])


@both_clients
def test_asked_outright_a_small_graph_is_prepared_and_again_if_its_order_is_lost(cluster, flavour):
    cluster.worker()
    with connected(flavour, cluster.url, engine=(engine := Engine())) as client:
        report = client.prepare(EIGHT)
        assert (report.prepared, report.graph_hash, report.reason) == (True, EIGHT.hash, None)
        assert get_cached_metric(engine, EIGHT).is_pruned
        cluster.raw.delete(*cluster.raw.keys("*:order:*"))
        assert not client.graph_info(EIGHT).prepared
        assert client.prepare(EIGHT) == report
        assert client.graph_info(EIGHT).prepared
        assert client.solve(EIGHT, 0, 7).cost == 3


def test_a_light_client_still_gets_a_table_and_walks_it(cluster):
    cluster.worker()
    client = cluster.client()
    client.prepare(key := client.put_graph(ROADS))
    for start in range(1, 4):
        assert client.solve(key, start, 0).cost == close_to(COSTS[start])
    wait_until(lambda: cluster.raw.keys("*:table:*"))
    submitted = client.status().counters["submitted"]
    assert [client.solve(key, start, 0).cost for start in range(4, 99)] == COSTS[4:99].tolist()
    assert client.status().counters["submitted"] == submitted


def test_the_command_line_and_http(cluster):
    def qroute(*arguments):
        return subprocess.check_output([*QROUTE, *arguments], env=cluster.environment(), text=True)

    cluster.client().put_graph(EIGHT, "city")
    with httpx.Client(base_url=cluster.gateway().url) as http:
        assert http.get("/v1/graphs/city").json()["prepared"] is False
        pending = http.post("/v1/prepare?wait=0", json={"graph": "city"})
        assert pending.status_code == 202
        cluster.worker()
        report = http.post("/v1/prepare", json={"graph": "city"}).json()
        assert http.get(pending.headers["location"]).json()["result"] == report
    assert json.loads(qroute("graphs", "prepare", "city", "--json")) == report
    assert f"{report['links']} links" in qroute("graphs", "prepare", "city")
    assert qroute("graphs", "show", "city").split()[-2:] == ["prepared", "yes"]


def test_an_engine_with_too_little_room_goes_on_searching(cluster):
    cluster.worker()
    engine = Engine(cache_bytes="2MB")
    client = cluster.client(engine=engine)
    assert client.prepare(ROADS).prepared
    assert client.matrix(ROADS, range(50), range(0, 12_000, 99))[0].tolist() == COSTS[::99].tolist()
    assert get_cached_metric(engine, ROADS) is None


def test_new_edges_end_the_preparation_of_the_old_unless_somebody_asked(cluster):
    worker, client = start_worker_with_suspended_ordering(cluster, count=2), cluster.client()
    client.put_graph(ROADS, "city")
    child = wait_for_suspended_child(worker)
    client.update("city", add=[(0, 11_999, 1)])
    wait_until(lambda: has_ended(child))
    job = client.submit_query("city", PrepareQuery())
    child = wait_for_suspended_child(worker)
    client.delete_graph("city")
    child.resume()
    assert job.result().prepared


def test_neither_a_mistake_nor_a_damaged_graph_holds_up_what_is_wanted(cluster):
    client = cluster.client()
    client.put_graph(ROADS, "city")
    client.put_graph(damaged := shapes.chain(5000), "damaged")
    cluster.raw.delete(*cluster.raw.keys(f"*{damaged.weight().digest}*"))
    client.submit_query("city", PrepareQuery(weight="typo"))
    with pytest.raises(InvalidRequest, match="avoid"):
        client.submit_query("city", PrepareQuery(avoid_nodes=[1]))
    cluster.worker()
    wait_until(lambda: client.graph_info("city").prepared)


def test_an_order_waits_for_room(new_cluster):
    cluster = new_cluster(prepare_unasked=True, lease=1)
    worker, client = start_worker_with_suspended_ordering(cluster), cluster.client()
    client.put_graph(ROADS, "city")
    child = wait_for_suspended_child(worker)
    cluster.raw.config_set("maxmemory", 1)
    child.resume()
    wait_until(lambda: any(job.progress.done for job in client.jobs()))
    cluster.raw.config_set("maxmemory", 0)
    wait_until(lambda: client.graph_info("city").prepared)


def test_embedded_starts_its_queue_only_to_prepare():
    before = threading.active_count()
    with embedded() as client:
        for goal in range(1, 9):
            client.solve(ROADS, 0, goal)
        wait_until(lambda: threading.active_count() <= before)
        assert client.prepare(ROADS).prepared
        assert client.solve(ROADS, 0, 9000).cost == COSTS[9000]
