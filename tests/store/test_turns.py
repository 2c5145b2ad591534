"""The order of work. These tests claim and end the jobs themselves, as a worker would."""

import pytest

from qroute import Client, InvalidRequest, MatrixQuery, Overloaded, Sampling
from qroute.store import leases
from tests.support import shapes
from tests.support.oracle import EIGHT
from tests.support.processes import wait_until


def take(store):
    claim = store.run(leases.claim, 0.01)
    return claim if isinstance(claim, leases.Claim) else None


def end(store, claim):
    store.run(leases.finish, claim, "error", {"kind": "error", "code": "", "message": ""}, 0, 0)
    return claim.job_id


def order(store):
    return [end(store, claim) for claim in iter(lambda: take(store), None)]


def submit(client, goal, count):
    return [client.submit(EIGHT, start, goal).id for start in range(count)]


def test_callers_take_turns_within_a_priority(empty_cluster):
    cluster = empty_cluster()
    low = submit(cluster.client(priority="low"), 0, 2)
    a, b = submit(cluster.client(), 1, 4), submit(cluster.client(), 2, 2)
    high = submit(cluster.client(priority="high"), 3, 2)
    assert order(cluster.store()) == [*high, a[0], b[0], a[1], b[1], a[2], a[3], *low]
    assert cluster.client().status().waiting == 0


def test_clients_of_one_name_are_one_caller(empty_cluster):
    cluster = empty_cluster(caller="dispatch")
    jobs = submit(cluster.client(), 1, 3) + submit(cluster.client(), 2, 3)
    assert order(cluster.store()) == jobs


def test_a_small_job_waits_only_for_the_one_in_hand(empty_cluster):
    cluster = empty_cluster()
    store = cluster.store()
    for goal in range(3):
        submit(cluster.client(), goal, 5)
    for _ in range(4):
        end(store, take(store))
    in_hand = take(store)
    [small] = submit(cluster.client(), 7, 1)
    end(store, in_hand)
    assert take(store).job_id == small


def test_callers_that_ask_one_at_a_time_take_turns_with_a_backlog(empty_cluster):
    cluster = empty_cluster()
    store, key = cluster.store(), cluster.client().put_graph(shapes.chain(30))
    steady = {
        client.submit(key, n, 0).id: client for n in range(3) for client in [cluster.client()]
    }
    backlog, served = submit(cluster.client(), 1, 4), []
    for turn in range(16):
        served.append(job := end(store, take(store)))
        if client := steady.get(job):
            steady[client.submit(key, turn, 1).id] = client
    assert served[3::4] == backlog


@pytest.mark.parametrize(("priority", "place"), [("high", 0), ("normal", 1), ("low", 4)])
def test_a_shared_job_takes_the_best_place_of_its_callers(empty_cluster, priority, place):
    cluster = empty_cluster()
    backlog = submit(cluster.client(), 1, 5)
    assert cluster.client(priority=priority).submit(EIGHT, 4, 1).id == backlog[4]
    assert order(cluster.store()).index(backlog[4]) == place


def test_the_slices_of_a_shared_job_take_its_new_priority(empty_cluster):
    cluster = empty_cluster()
    worker, slow = cluster.worker(), cluster.client(priority="low")
    key, query = (
        slow.put_graph(shapes.grid(40_000)),
        MatrixQuery(starts=range(4000), goals=range(4000)),
    )
    job = slow.submit_query(key, query)
    wait_until(lambda: job.progress().total > 2 and 'outcome="split"' in worker.log)
    worker.end()
    cluster.client().submit(EIGHT, 0, 7, method=Sampling())
    cluster.client(priority="high").submit_query(key, query)
    store = cluster.store()
    assert [take(store).is_slice for _ in range(2)] == [True, True]


def test_a_full_queue_still_takes_a_few_jobs_of_others(empty_cluster):
    cluster = empty_cluster(max_waiting_jobs=20)
    greedy, key = cluster.client(), cluster.client().put_graph(shapes.chain(30))
    for goal in range(20):
        greedy.submit(key, 0, goal)
    with pytest.raises(Overloaded, match="MAX_WAITING_JOBS"):
        greedy.submit(key, 0, 20)
    cluster.client().submit(key, 1, 0), cluster.client().submit(key, 2, 0)
    with pytest.raises(Overloaded, match="MAX_WAITING_JOBS"):
        cluster.client().submit(key, 3, 0)


@pytest.mark.parametrize("setting", [{"caller": ""}, {"caller": "a\nb"}, {"priority": "urgent"}])
def test_a_bad_caller_or_priority_is_refused(setting):
    with pytest.raises(InvalidRequest, match=next(iter(setting))):
        Client(**setting)


def test_status_tells_callers_apart_whatever_their_names(empty_cluster):
    cluster, odd = empty_cluster(), "a %s é 'b' *"
    store, other = cluster.store(), cluster.client(caller="a", priority="low")
    submit(cluster.client(caller=odd), 1, 4), submit(other, 2, 1)
    end(store, take(store)), take(store)
    first, second = other.status().callers
    assert (first.name, first.waiting, first.running) == (odd, 2, 1)
    assert (second.name, second.waiting, second.running) == ("a", 1, 0)
    assert first.reserved_bytes == 3 * second.reserved_bytes > 0
    assert first.uncollected_bytes > second.uncollected_bytes == 0
