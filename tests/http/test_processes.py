"""`qroute serve --processes`."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.gateway import SQUARE, connect
from tests.support.processes import QROUTE, environment, free_port, wait_until

QUEUED = {"graph": SQUARE, "start": "a", "goal": "c", "method": {"name": "sampling"}}
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


def children(gateway):
    return psutil.Process(gateway.pid).children()


def address(gateway):
    return "127.0.0.1", int(gateway.url.rpartition(":")[2])


def has_ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def shares(gateway, count):
    """How many of a burst of connections each process gets."""
    with contextlib.ExitStack() as stack:
        callers = [
            stack.enter_context(socket.create_connection(address(gateway))) for _ in range(count)
        ]
        for caller in callers:
            caller.sendall(HEALTH)
        assert all(b"200 OK" in caller.recv(1000) for caller in callers)
        ours = {caller.getsockname() for caller in callers}
        holders = [each.pid for each in psutil.net_connections("tcp4") if each.raddr in ours]
    return [holders.count(child.pid) for child in children(gateway)]


def test_processes_share_one_port_evenly_are_replaced_and_leave_no_orphans(empty_cluster):
    gateway = empty_cluster().gateway("--processes", "2")
    assert shares(gateway, 40) == [20, 20]
    with pytest.raises(OSError, match="in use"):
        socket.create_server(address(gateway), reuse_port=True)

    with connect(gateway) as first, connect(gateway) as second:
        first.post("/v1/graphs", json=SQUARE | {"name": "square"}).raise_for_status()
        query = {"graph": "square", "start": "a", "goal": "c"}
        assert second.post("/v1/routes", json=query).json()["cost"] == 20
        first.patch("/v1/graphs/square", json={"close": ["ab"]}).raise_for_status()
        assert second.post("/v1/routes", json=query).json()["cost"] == 40

    lost = children(gateway)[0]
    lost.kill()
    gateway.wait_for(f"process replaced pid={lost.pid}")
    wait_until(lambda: shares(gateway, 4) == [2, 2])

    family = children(gateway)
    gateway.end(signal.SIGKILL)
    socket.create_server(address(gateway)).close()
    wait_until(lambda: all(map(has_ended, family)))
    assert "Traceback" not in gateway.log


@pytest.mark.parametrize("is_ctrl_c", [False, True], ids=["SIGTERM", "Ctrl-C"])
def test_on_a_signal_every_process_drains(empty_cluster, is_ctrl_c):
    cluster = empty_cluster()
    gateway = cluster.gateway(processes=2)
    family = children(gateway)
    with connect(gateway) as http, ThreadPoolExecutor() as pool:
        waiters = [
            pool.submit(http.post, "/v1/routes?wait=600", json=QUEUED | {"start": start})
            for start in "ab"
        ]
        wait_until(lambda: len(cluster.client().jobs()) == 2)
        if is_ctrl_c:  # a terminal signals them all
            for process in (gateway, *family):
                os.kill(process.pid, signal.SIGINT)
        else:
            gateway.terminate()
        assert [waiter.result().status_code for waiter in waiters] == [202, 202]
    # A shell's background jobs inherit an ignored SIGINT, and then end with 0.
    assert gateway.wait() in ((130, 0) if is_ctrl_c else (-signal.SIGTERM,))
    assert all(map(has_ended, family))
    assert "Traceback" not in gateway.log
    assert "replaced" not in gateway.log


def test_a_process_that_cannot_start_fails_the_whole(empty_cluster):
    broken = "from qroute_service.http import server; server.create_app = None"
    command = [sys.executable, "-c", f"{broken}; from qroute_service.cli import main; main()"]
    command += ["serve", "--port", str(free_port())]
    cluster = empty_cluster()
    gateway = cluster.spawn(command, env=cluster.environment(processes=2))
    assert gateway.wait() == 3
    assert "ended as it started" in gateway.log
    assert "Listening" not in gateway.log


def test_several_processes_need_a_redis():
    command = [*QROUTE, "serve", "--port", str(free_port()), "--processes", "2"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert done.returncode == 2
    assert "only through a Redis" in done.stderr
