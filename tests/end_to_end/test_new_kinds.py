"""A kind of query is one module and one handler. All the rest follows from those."""

import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from qroute import Conflict, Graph, InvalidRequest, JobFailed, UnknownNode
from qroute_worker import Engine
from tests.support.clients import both_clients, connected
from tests.support.oracle import EIGHT
from tests.support.processes import Cluster
from tests.support.public_data import ROOT
from tests.support.toys import FarthestQuery, TollCommand

ROAD = Graph.from_edges([("a", "b", 1), ("b", "c", 1)])


WITH_TOYS = "import tests.support.toys\n"


def with_toys():
    """The `qroute` command, in a Python that has imported the toys."""
    opening = [f"import sys; sys.path.append({str(ROOT)!r})", "import tests.support.toys"]
    script = [*opening, "from qroute_service.cli import main; main()"]
    return [sys.executable, "-c", "\n".join(script)]


@pytest.fixture(scope="module")
def toys(redis_server):
    with Cluster() as cluster:
        for _ in range(2):
            cluster.worker(patch=WITH_TOYS)
        yield cluster


@both_clients
@pytest.mark.parametrize("engine", [None, Engine()], ids=["queued", "in process"])
def test_both_clients_ask_it_with_the_options_of_every_kind(toys, flavour, engine):
    with connected(flavour, toys.url, engine=engine) as client:
        assert client.ask(EIGHT, FarthestQuery(start=3)).value() == 4
        assert client.ask(EIGHT, FarthestQuery(start=3, avoid_edges=[(1, 2)])).value() == 5
        assert client.submit_query(EIGHT, FarthestQuery(start=1)).result() == 2
        with pytest.raises(UnknownNode):
            client.ask(EIGHT, FarthestQuery(start=9)).value()


def test_http_has_its_route_and_its_schema(toys):
    toys.client().put_graph(EIGHT, "city")
    gateway = toys.gateway(command=with_toys())
    with httpx.Client(base_url=gateway.url, trust_env=False) as http:
        assert http.post("/v1/farthest", json={"graph": "city", "start": 3}).json() == {"cost": 4}
        job = http.post("/v1/toll", json={"graph": "city", "edge": [0, 1]})
        assert job.json() == {"cost": 2}
        document = http.get("/openapi.json").json()
    reply = document["paths"]["/v1/farthest"]["post"]["responses"]["200"]
    assert reply["content"]["application/json"]["schema"]["$ref"].endswith("/Cost")
    fields = document["components"]["schemas"]["FarthestQuery"]["properties"]
    assert {"graph", "start", "weight", "avoid_nodes", "avoid_edges"} <= set(fields)


def test_a_worker_without_it_fails_the_job_only_until_it_is_asked_again(empty_cluster):
    cluster = empty_cluster()
    old, client = cluster.worker(), cluster.client()
    with pytest.raises(JobFailed, match=r"no kind 'farthest'.*upgrade"):
        client.ask(EIGHT, FarthestQuery(start=3)).value()
    old.end()
    cluster.worker(patch=WITH_TOYS)
    assert client.ask(EIGHT, FarthestQuery(start=3)).value() == 4


def test_a_command_moves_its_name_once_for_each_request_id(toys):
    client = toys.client(engine=Engine())
    client.put_graph(ROAD, "road", goal="b")
    first = client.submit_query("road", TollCommand(edge=("a", "b"), request_id="monday"))
    assert first.result() == 2
    assert client.ask("road", TollCommand(edge=("a", "b"))).value() == 3
    again = toys.client().submit_query("road", TollCommand(edge=("a", "b"), request_id="monday"))
    assert (again.id, again.result(), client.solve("road", "a").cost) == (first.id, 2, 3)
    with pytest.raises(InvalidRequest, match="name"):
        client.ask(ROAD, TollCommand(edge=("a", "b")))


def test_commands_and_updates_that_race_all_take_effect(toys):
    toys.client().put_graph(ROAD, "busy")

    def change(turn):
        toys.client().update("busy", add=[("c", f"new {turn}", 1)])
        return toys.client().ask("busy", TollCommand(edge=("a", "b"))).value()

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(change, range(12))) == list(range(2, 14))
    assert toys.client().graph_info("busy").node_count == 15


def test_an_error_of_a_command_does_not_outlast_its_cause(toys):
    client, command = toys.client(), TollCommand(edge=("c", "d"))
    client.put_graph(ROAD, "short")
    with pytest.raises(UnknownNode):
        client.ask("short", command).value()
    client.update("short", add=[("c", "d", 5)])
    assert client.ask("short", command).value() == 6


def test_a_worker_that_dies_after_the_commit_does_not_apply_it_twice(empty_cluster):
    cluster = empty_cluster(lease=1)
    client = cluster.client()
    client.put_graph(ROAD, "road")
    job = client.submit_query("road", TollCommand(edge=("a", "b")))
    dies = "import os, qroute.store.leases as leases; leases.finish = lambda *_: os._exit(9)"
    assert cluster.worker(patch=WITH_TOYS + dies).wait() == 9
    cluster.worker(patch=WITH_TOYS)
    assert job.result() == cluster.client().solve("road", "a", "b").cost == 2


def test_a_command_that_is_cancelled_in_time_changes_nothing(empty_cluster):
    cluster = empty_cluster(lease=60)
    client = cluster.client()
    key = client.put_graph(ROAD, "road")
    job = client.submit_query("road", TollCommand(edge=("a", "b")))
    cancels = (
        "import qroute; from qroute_worker.runtime import answering; pack = answering.pack\n"
        f"answering.pack = lambda record: qroute.Client().job({job.id!r}).cancel() and pack(record)"
    )
    cluster.worker(patch=WITH_TOYS + cancels).wait_for('outcome="lost"')
    assert (job.status(), client.graph_info("road").hash) == ("failed", key)


def test_a_request_id_is_for_one_command(toys):
    client = toys.client()
    client.put_graph(ROAD, "once")
    client.ask("once", TollCommand(edge=("a", "b"), request_id="r")).value()
    with pytest.raises(Conflict):
        client.ask("once", TollCommand(edge=("b", "c"), request_id="r")).value()
