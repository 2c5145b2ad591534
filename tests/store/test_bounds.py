import pytest

from qroute import Graph, Overloaded, UnknownGraph
from qroute.store import values
from tests.support import shapes
from tests.support.oracle import EIGHT
from tests.support.processes import wait_until


def test_a_burst_of_trainings_evicts_tables_and_spares_what_is_promised(empty_cluster):
    cluster = empty_cluster(redis_cache_bytes=500_000, worker_cache_bytes=2_000_000)
    cluster.worker()
    client, graph = cluster.client(), shapes.grid(10_000)
    key = client.put_graph(graph, "city")
    uncollected = [client.submit(key, start, 0).id for start in range(10)]
    for goal in range(1, 60):
        client.train(key, goal)

    status = client.status()
    assert status.counters["evictions"] > 40
    assert status.cache_bytes <= 500_000
    assert status.workers[0].cache_bytes <= 2_000_000
    assert len(cluster.raw.keys("*:table:*")) <= 12
    assert not cluster.raw.keys("rq:job:*")
    other = cluster.client()
    assert [other.job(job_id).result().nodes[0] for job_id in uncollected] == list(range(10))
    assert other.solve("city", 5, 1).nodes[-1] == 1


def test_old_results_leave_room_for_tables(empty_cluster):
    cluster = empty_cluster(redis_cache_bytes=500_000)
    cluster.worker()
    client = cluster.client()
    key = client.put_graph(shapes.grid(10_000))
    for start in range(200):
        client.within(key, start, 1e18 if start < 5 else 0)
    client.train(key, 0)
    assert client.status().counters["evictions"]
    assert cluster.raw.keys("*:table:*")


def test_a_graph_larger_than_every_budget_gets_its_answer(empty_cluster):
    cluster = empty_cluster(redis_cache_bytes=10_000, worker_cache_bytes=1, client_cache_bytes=1)
    cluster.worker()
    client, graph = cluster.client(), shapes.chain(150_000)
    assert len(client.solve(graph, 0, 149_999).nodes) == 150_000
    wait_until(lambda: client.status().cache_bytes <= 10_000)
    with pytest.raises(UnknownGraph):
        client.solve(graph.hash, 0, 1)
    assert client.solve(graph, 0, 1).nodes == [0, 1]


def test_uncollected_results_that_fill_the_budget_refuse_new_jobs(empty_cluster):
    cluster = empty_cluster(redis_cache_bytes=50_000)
    cluster.worker()
    client = cluster.client()
    key = client.put_graph(shapes.chain(10_000))
    job = client.submit(key, 0, 9999)
    wait_until(lambda: job.status() == "done")
    with pytest.raises(Overloaded, match="collect"):
        client.submit(key, 0, 1)
    assert len(job.result().nodes) == 10_000
    assert client.solve(key, 0, 1).nodes == [0, 1]


def test_a_full_queue_refuses_new_jobs_but_not_twins(empty_cluster):
    client = empty_cluster(max_waiting_jobs=2).client()
    first, _ = client.submit(EIGHT, 0, 7), client.submit(EIGHT, 1, 7)
    with pytest.raises(Overloaded, match="QROUTE_MAX_WAITING_JOBS"):
        client.submit(EIGHT, 2, 7)
    assert client.submit(EIGHT, 0, 7).id == first.id


def test_a_full_redis_refuses_new_work_and_finishes_the_old(new_cluster):
    cluster = new_cluster("--maxmemory", "20mb")
    client = cluster.client()
    key = client.put_graph(EIGHT)
    with pytest.raises(Overloaded):
        client.put_graph(shapes.chain(1_000_000))
    job = client.submit(key, 0, 7)

    cluster.raw.config_set("maxmemory", "1")
    worker = cluster.worker()
    assert job.result().cost == 3
    with pytest.raises(Overloaded):
        client.solve(key, 1, 6)

    cluster.raw.config_set("maxmemory", "20mb")
    assert client.solve(key, 1, 6).cost == 2
    assert worker.poll() is None


def test_deleting_a_graph_leaves_nothing_of_it(empty_cluster):
    cluster = empty_cluster()
    cluster.worker()
    client = cluster.client()
    key = client.put_graph(EIGHT, "city")
    client.train("city", 7)
    client.delete_graph(key)
    assert client.graphs() == []
    assert not cluster.raw.keys(f"*{key}*") + cluster.raw.keys("*:part")
    assert sum(client.status().stored_bytes.values()) == 0


@pytest.mark.parametrize(("tier", "minutes"), [("uncollected", 60), ("incoming", 10)])
def test_what_was_abandoned_becomes_evictable_in_time(empty_cluster, tier, minutes):
    cluster = empty_cluster(lease=0.5)
    cluster.worker()
    client, raw, ledger = cluster.client(), cluster.raw, f"qroute:v1:tier:{tier}"
    if tier == "uncollected":
        job = client.submit(EIGHT, 0, 7)
        wait_until(lambda: job.status() == "done")
    else:
        cluster.store().run(values.write, "qroute:v1:abandoned:part", "incoming", b"bytes")
    [key] = raw.zrange(ledger, 0, -1)

    raw.zincrby(ledger, -(minutes - 1) * 60_000, key)
    beat = raw.hget("qroute:v1:stats", "last beat")
    wait_until(lambda: raw.hget("qroute:v1:stats", "last beat") != beat)
    assert client.status().stored_bytes[tier]
    raw.zincrby(ledger, -60_000, key)
    wait_until(lambda: not client.status().stored_bytes[tier])
    assert raw.zscore("qroute:v1:tier:cached", key)


def test_deleting_a_graph_leaves_no_table_of_any_weight(empty_cluster):
    cluster = empty_cluster()
    cluster.worker()
    client = cluster.client()
    client.put_graph(Graph.from_edges([(0, 1, {"s": 1, "m": 2, "kg": 3})]), "city")
    for weight in ("s", "m", "kg"):
        client.train("city", 1, weight=weight)
    assert len(cluster.raw.keys("*:table:*")) == 3
    client.delete_graph("city")
    assert sum(client.status().stored_bytes.values()) == 0
