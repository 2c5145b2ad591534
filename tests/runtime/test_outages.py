"""A Redis that answers, but cannot serve."""

import contextlib
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

from qroute import Client, InvalidRequest, Unavailable
from tests.support.clients import connected
from tests.support.oracle import EIGHT
from tests.support.processes import free_port, wait_until


def is_busy(cluster):
    try:
        return not cluster.raw.ping()
    except redis.ResponseError as error:
        return str(error).startswith("BUSY")


@contextlib.contextmanager
def busy(cluster):
    cluster.raw.config_set("busy-reply-threshold", 10)
    other = redis.Connection("127.0.0.1", cluster.port)
    other.send_command("EVAL", "while true do end", 0)
    wait_until(lambda: is_busy(cluster))
    yield "BUSY"
    cluster.raw.script_kill()
    other.disconnect()


@contextlib.contextmanager
def masterdown(cluster):
    cluster.raw.config_set("replica-serve-stale-data", "no")
    cluster.raw.replicaof("127.0.0.1", free_port())
    yield "MASTER is down"
    cluster.raw.replicaof("no", "one")


@contextlib.contextmanager
def noreplicas(cluster):
    cluster.raw.config_set("min-replicas-to-write", 1)
    yield "NOREPLICAS"
    cluster.raw.config_set("min-replicas-to-write", 0)


@pytest.mark.parametrize("outage", [busy, masterdown, noreplicas])
def test_a_passing_refusal_is_waited_out(new_cluster, outage):
    cluster = new_cluster()
    worker, client = cluster.worker(), cluster.client()
    client.put_graph(EIGHT, "city")
    with ThreadPoolExecutor() as pool:
        with outage(cluster) as reply:
            route = pool.submit(client.solve, "city", 0, 7)
            update = pool.submit(client.update, "city", close=[(5, 6)])
            with pytest.raises(Unavailable, match=reply):
                client.solve("city", 1, 7, timeout=0.5)
            assert (route.done(), update.done()) == (False, False)
        assert route.result().cost == 3
        assert update.result() == client.graph_info("city").hash != EIGHT.hash
    assert worker.poll() is None


def sentinel_for(master):
    port, path = free_port(), master.folder / "sentinel.conf"
    path.write_text(
        f"port {port}\nbind 127.0.0.1\nrequirepass watch\ndir {master.folder}\n"
        f"sentinel monitor routes 127.0.0.1 {master.port} 1\nsentinel auth-pass routes secret\n"
        "sentinel down-after-milliseconds routes 600000\nsentinel failover-timeout routes 2000\n"
    )
    master.spawn(["redis-server", path, "--sentinel"]).wait_for("+slave")
    return port


def fail_over(sentinel_port, replica):
    """Let the sentinel notice that the master is down, and resume the queue on its successor."""
    with redis.Redis("127.0.0.1", sentinel_port, password="watch", protocol=2) as sentinel:
        sentinel.execute_command("SENTINEL", "SET", "routes", "down-after-milliseconds", 700)
    wait_until(lambda: replica.raw.info()["role"] == "master")
    with redis.Redis.from_url(f"{replica.url}/1") as database:
        database.delete("rq:suspended")


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "frozen"])
def test_clients_and_workers_follow_a_failover(new_cluster, how):
    master = new_cluster("--repl-diskless-sync-delay", "0", password="secret")
    following = "--replicaof", "127.0.0.1", str(master.port), "--masterauth", "secret"
    replica = new_cluster(*following, password="secret")
    wait_until(lambda: replica.raw.info()["master_link_status"] == "up")
    gone = new_cluster()
    gone.redis.end()
    sentinel_port = sentinel_for(master)
    hosts = f"127.0.0.1:{gone.port},127.0.0.1:{sentinel_port}"
    url = f"redis+sentinel://:secret@{hosts}/routes/1?sentinel_password=watch"

    worker = master.worker(redis_url=url)
    with Client(url) as client, connected("async", url) as other, ThreadPoolExecutor() as pool:
        client.put_graph(EIGHT, "city")
        assert other.solve("city", 0, 7).cost == 3
        master.raw.execute_command("SELECT", 1)
        master.raw.set("rq:suspended", 1)
        job_id = client.submit("city", 3, 7).id
        version = client.update("city", close=[(2, 7)], reason="flood")
        master.raw.set("last", 1)
        wait_until(lambda: master.raw.wait(1, 100) == 1)
        master.redis.send_signal(how)
        failover = pool.submit(fail_over, sentinel_port, replica)

        assert other.solve("city", 3, 7).graph_hash == version
        assert client.job(job_id).result().cost == 2
        assert client.closures("city")[0].reasons == ["flood"]
        failover.result()
    assert (replica.raw.info()["role"], worker.poll()) == ("master", None)


def test_a_wrong_sentinel_url_names_the_cause(new_cluster):
    master = new_cluster(password="secret")
    port, path = free_port(), master.folder / "sentinel.conf"
    path.write_text(f"port {port}\nbind 127.0.0.1\nrequirepass watch\ndir {master.folder}\n")
    master.spawn(["redis-server", path, "--sentinel"]).wait_for("Sentinel ID")
    for query, cause in (("watch", "no service 'routes'"), ("wrong", "sentinel_password")):
        with pytest.raises(Unavailable, match=cause):
            Client(f"redis+sentinel://127.0.0.1:{port}/routes?sentinel_password={query}").graphs()
    with pytest.raises(InvalidRequest, match="service"):
        Client(f"redis+sentinel://127.0.0.1:{port}")
