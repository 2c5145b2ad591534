import asyncio
import json
import re

import pytest
import redis
import rq
import trustme

from qroute import (
    AsyncClient,
    Client,
    InvalidRequest,
    MatrixQuery,
    Sampling,
    Unavailable,
    UnknownGraph,
    UnknownJob,
)
from tests.support import shapes
from tests.support.oracle import EIGHT
from tests.support.processes import free_port, wait_until
from tests.support.public_data import ROOT


def test_namespaces_do_not_see_each_other(empty_cluster):
    cluster = empty_cluster()
    cluster.worker(namespace="a")
    one, other = cluster.client(namespace="a"), cluster.client(namespace="a-v1")
    one.put_graph(EIGHT, "city")
    job = one.submit("city", 0, 7)
    assert job.result().cost == 3
    assert (other.graphs(), other.status().workers) == ([], [])
    with pytest.raises(UnknownGraph):
        other.solve(EIGHT.hash, 0, 7)
    with pytest.raises(UnknownJob):
        other.job(job.id)
    assert other.submit(EIGHT, 0, 7).status() == "queued"


def test_logs_have_a_line_a_job_and_no_password(new_cluster):
    cluster = new_cluster(password="hunter2")
    worker = cluster.worker(log_json=True)
    client = cluster.client()
    client.solve(EIGHT, 0, 7), client.matrix(EIGHT, [0], [7])
    worker.wait_for("matrix")
    cluster.redis.end()
    worker.wait_for("waiting for Redis")
    lines = [json.loads(line) for line in worker.log.splitlines()]
    assert [line["event"] for line in lines] == ["started", "route", "matrix", "waiting for Redis"]
    assert "hunter2" not in worker.log


@pytest.mark.parametrize(
    "url", ["redis://:hunter2@127.0.0.1:{}", "redis://:hun/ter2@127.0.0.1:{}", "hunter2{}"]
)
def test_an_error_never_shows_the_password(new_cluster, url):
    cluster = new_cluster(password="other")
    with pytest.raises((Unavailable, InvalidRequest)) as caught:
        Client(url.format(cluster.port), timeout=0.2).graphs()
    assert "hun" not in str(caught.value)


def add_user(cluster):
    """With the rules that the manual gives."""
    [rules] = re.findall(r"```acl\n(.*?)```", (ROOT / "docs/operating.md").read_text(), re.S)
    cluster.raw.execute_command("ACL", "SETUSER", "robot", "on", ">p@ss", *rules.split())
    return cluster.url.replace("//", "//robot:p%40ss@")


def test_the_documented_acl_allows_everything_and_reaches_no_other_application(new_cluster):
    cluster = new_cluster(lease=1)
    url, stock = add_user(cluster), rq.Queue("stock", connection=cluster.raw)
    other_job = stock.enqueue("builtins.int")
    doomed = cluster.worker(redis_url=url)
    with Client(url) as client:
        key, nodes = client.put_graph(shapes.grid(40_000), "city"), range(700)
        job = client.submit_query(key, MatrixQuery(starts=nodes, goals=nodes))
        wait_until(lambda: job.progress().done)
        doomed.end()
        worker = cluster.worker(redis_url=url)
        assert job.result().shape == (700, 700)
        client.update("city", close=[(0, 1)], reason="works", request_id="r")
        assert client.submit("city", 0, 9, method=Sampling(steps=10**10)).cancel()
        assert (len(client.graphs()), len(client.closures("city")), client.jobs()) == (1, 1, [])
        assert [denial["object"] for denial in cluster.raw.acl_log()] == []

        cluster.raw.rpush("rq:queue:qroute-v1", other_job.id)
        assert client.solve("city", 5, 5).cost == 0
        assert ["CONFIG" in warning for warning in client.status().warnings] == [True]
        client.delete_graph("city")
    assert worker.poll() is None

    with redis.Redis.from_url(url) as robot:
        for command in (
            ("HGETALL", other_job.key),
            ("LPOP", stock.key),
            ("DEL", "rq:queues"),
            ("SET", "rq:suspended", 1),
            ("SCAN", 0),
        ):
            with pytest.raises(redis.exceptions.NoPermissionError):
                robot.execute_command(*command)
    assert stock.jobs == [other_job]


def test_an_acl_user_over_tls(new_cluster, tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    server.write_to_path(tmp_path / "server.pem")
    cluster = new_cluster(
        *("--tls-port", str(port), "--tls-auth-clients", "no"),
        *("--tls-cert-file", tmp_path / "server.pem", "--tls-key-file", tmp_path / "server.pem"),
    )
    add_user(cluster)
    url = f"rediss://robot:p%40ss@127.0.0.1:{port}/2?ssl_ca_certs={tmp_path / 'ca.pem'}"
    cluster.worker(redis_url=url)

    async def solve():
        async with AsyncClient(url) as client:
            return await client.solve(EIGHT, 1, 7)

    with Client(url) as client:
        assert client.solve(EIGHT, 0, 7).cost == 3
        assert len(client.status().workers) == 1
        client.delete_graph(client.put_graph(EIGHT))
    assert asyncio.run(solve()).cost == 2
    with pytest.raises(Unavailable, match="certificate"):
        Client(url.partition("?")[0], timeout=0.2).graphs()


def test_status_warns_of_settings_that_can_lose_jobs(new_cluster):
    cluster = new_cluster("--maxmemory", "2gb")
    assert cluster.client().status().warnings == []
    cluster.raw.config_set("appendfsync", "everysec")
    assert "appendfsync always" in cluster.client().status().warnings[0]
    cluster.raw.config_set("appendonly", "no")
    cluster.raw.config_set("maxmemory-policy", "allkeys-lru")
    warnings = " ".join(cluster.client().status().warnings)
    assert "appendonly" in warnings
    assert "noeviction" in warnings
