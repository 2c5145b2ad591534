"""Room for answers, in a Redis that is near its limit."""

import math

import pytest

from qroute import LimitExceeded, MatrixQuery, Overloaded, WaitTimeout, WithinQuery
from tests.support import shapes
from tests.support.oracle import EIGHT
from tests.support.processes import wait_until


def flood(client, key, queries):
    jobs = []
    with pytest.raises(Overloaded, match="share"):  # noqa: PT012
        for query in queries:
            jobs.append(client.submit_query(key, query))
    return jobs


def everything():
    return (WithinQuery(start=start, budget=math.inf) for start in range(100))


def test_every_accepted_job_has_room_and_others_still_get_in(new_cluster):
    cluster = new_cluster("--maxmemory", "20mb")
    greedy, other = cluster.client(), cluster.client()
    key = greedy.put_graph(shapes.grid(40_000))
    jobs = flood(greedy, key, everything())
    jobs.append(other.submit_query(key, WithinQuery(start=999, budget=math.inf)))
    with pytest.raises(Overloaded):  # it would fit, but for what is promised
        other.put_graph(shapes.chain(600_000))

    cluster.worker()
    wait_until(lambda: all(job.status() == "done" for job in jobs))
    assert other.status().counters["postponed"] == 0
    assert [len(other.job(job.id).result()) for job in jobs] == [40_000] * len(jobs)
    assert other.status().callers == []
    assert len(greedy.within(key, 500, math.inf)) == 40_000


def test_the_cache_gives_way_to_an_answer(new_cluster):
    cluster = new_cluster("--maxmemory", "12mb")
    cluster.worker()
    client = cluster.client()
    key = client.put_graph(shapes.grid(40_000))
    for start in range(30):
        assert len(client.within(key, start, math.inf)) == 40_000
    assert client.status().counters["evictions"]


def test_an_answer_that_outgrows_its_reservation_waits_for_room(new_cluster):
    # With the order stored too, the last answers seem to fit and Redis refuses their upload.
    cluster = new_cluster("--maxmemory", "20mb", prepare_unasked=True)
    cluster.worker()
    client = cluster.client()
    key = client.put_graph(shapes.chain(100_000))  # its routes are far longer than a road map's
    jobs = [client.submit(key, start, 99_999) for start in range(8)]
    wait_until(lambda: client.status().counters["postponed"])

    def is_postponed(job):
        return cluster.raw.hexists(f"qroute:v1:job:qroute-v1-{job.id}", "needs")

    waiting = wait_until(lambda: next(filter(is_postponed, jobs), None))
    assert cluster.client().solve(EIGHT, 0, 7).cost == 3
    with pytest.raises(WaitTimeout, match="free memory"):
        cluster.client().solve(key, jobs.index(waiting), 99_999, timeout=0)
    costs = {job.result().cost for job in reversed(jobs)}  # those that are done come last
    assert len(costs) == 8
    assert client.status().jobs["failed"] == 0


def test_an_answer_that_could_never_fit_is_refused_or_fails_clearly(new_cluster):
    cluster = new_cluster("--maxmemory", "12mb")
    cluster.worker()
    client = cluster.client()
    key = client.put_graph(shapes.chain(100_000))
    with pytest.raises(LimitExceeded, match="more than Redis can hold"):
        client.submit_query(key, MatrixQuery(starts=range(2000), goals=range(2000)))
    with pytest.raises(Overloaded, match="more than Redis has room for"):
        client.solve(key, 0, 0, via=[99_999, 0] * 5)


def test_uncollected_results_shut_out_only_their_caller(empty_cluster):
    cluster = empty_cluster(redis_cache_bytes=50_000)
    hoarder, other = cluster.client(caller="hoarder"), cluster.client()
    key = hoarder.put_graph(shapes.chain(10_000))
    jobs = [cluster.client().submit(key, start, 0) for start in range(1, 20)]
    jobs += [other.submit(key, 0, 500), hoarder.submit(key, 0, 9999)]
    cluster.worker()
    wait_until(lambda: all(job.status() == "done" for job in jobs))
    with pytest.raises(Overloaded, match="'hoarder'"):
        hoarder.submit(key, 0, 2)
    assert other.solve(key, 0, 2).nodes == [0, 1, 2]


def test_a_result_is_kept_until_each_of_its_callers_has_it(empty_cluster):
    cluster = empty_cluster(redis_cache_bytes=1)
    first, second = cluster.client(caller="first"), cluster.client(caller="second")
    job_id = first.submit(EIGHT, 0, 7).id
    job = second.submit(EIGHT, 0, 7)
    cluster.worker()
    assert first.job(job_id).result().cost == 3
    assert cluster.client().solve(EIGHT, 1, 7).cost == 2  # evicts all that can be
    assert first.job(job_id).result().cost == 3  # twice is no more than once
    assert [c.name for c in first.status().callers if c.uncollected_bytes] == ["second"]
    assert second.job(job_id).result().cost == 3
    wait_until(lambda: not first.status().cache_bytes)
    assert job.result().cost == 3


def test_a_collected_job_stays_done_and_its_slices_go_with_it(empty_cluster):
    cluster = empty_cluster(redis_cache_bytes=1)
    worker, client, nodes = cluster.worker(), cluster.client(), range(700)
    job = client.submit_query(shapes.grid(40_000), MatrixQuery(starts=nodes, goals=nodes))
    assert job.result().shape == (700, 700)
    worker.wait_for('outcome="split"')
    wait_until(lambda: not cluster.raw.keys("*:result:*"))
    assert job.status() == "done"
    status = client.status()
    assert (status.counters["submitted"], status.jobs["ok"]) == (1, 1)
    assert not cluster.raw.keys("*:texts:*")


def test_small_graphs_cannot_take_the_room_that_jobs_have_reserved(new_cluster):
    cluster = new_cluster("--maxmemory", "12mb")
    client, other = cluster.client(), cluster.client()
    jobs = flood(client, client.put_graph(shapes.grid(40_000)), everything())
    with pytest.raises(Overloaded):  # noqa: PT012
        for seed in range(1000):
            other.put_graph(shapes.chain(3000, seed))
    cluster.worker()
    assert {len(job.result()) for job in jobs} == {40_000}


@pytest.mark.parametrize("how", ["graphs of its own", "cached results"])
def test_a_caller_cannot_take_more_than_its_half_by_other_means(new_cluster, how):
    cluster = new_cluster("--maxmemory", "20mb")
    greedy, other = cluster.client(client_cache_bytes=1), cluster.client()
    key = other.put_graph(shapes.grid(40_000))
    if how == "cached results":
        cluster.worker()
        for start in range(20):
            greedy.within(key, start, math.inf)
        flood(greedy, key, everything())
    else:
        with pytest.raises(Overloaded, match="share"):  # noqa: PT012
            for seed in range(100):
                greedy.submit(shapes.chain(10_000, seed), 0, 1)
    assert other.submit_query(key, MatrixQuery(starts=range(600), goals=range(600))).id


def test_after_a_restart_everything_cached_can_still_be_evicted(new_cluster):
    cluster = new_cluster(redis_cache_bytes=50_000, client_cache_bytes=1)
    worker, client = cluster.worker(), cluster.client()
    key = client.put_graph(shapes.chain(200))
    for start in range(60):
        client.within(key, start, math.inf), client.within(key, start % 3, math.inf)
    worker.end(), cluster.redis.end(), cluster.start_redis()
    cluster.worker(redis_cache_bytes=1)
    wait_until(lambda: not client.status().stored_bytes["cached"])


def test_a_result_that_a_crowd_shares_stays_for_all_of_it(empty_cluster):
    cluster = empty_cluster(redis_cache_bytes=1)
    client, names = cluster.client(client_cache_bytes=1), [f"{n:050}" for n in range(40)]
    for name in names:
        with pytest.raises(WaitTimeout) as pending:
            client.ask(EIGHT, WithinQuery(start=0, budget=1), caller=name, timeout=0)
    cluster.worker()
    for name in names:
        assert client.job(pending.value.job_id, caller=name).result() == {0: 0, 1: 1}
        assert client.status().stored_bytes["uncollected"]
    assert max(map(len, cluster.raw.hvals("qroute:v1:entries"))) < 1200
