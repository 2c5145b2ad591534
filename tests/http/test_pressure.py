"""The gateway among callers that are greedy, slow, rude or gone."""

import json
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from qroute import Graph
from tests.http.test_gateway import INLINE, problem
from tests.support import shapes
from tests.support.gateway import connect
from tests.support.processes import megabytes, wait_until

QUEUED = {"graph": INLINE, "start": 0, "goal": 7, "method": {"name": "sampling"}}
PARTIAL_GET = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture
def idle(empty_cluster):
    """A gateway with no worker behind it."""
    cluster = empty_cluster()
    gateway = cluster.gateway("--log-json")
    with connect(gateway) as http:
        yield cluster, gateway, http


def patched(*lines):
    return [
        sys.executable,
        "-c",
        "\n".join([*lines, "from qroute_service.cli import main; main()"]),
    ]


def dial(gateway, opening=b""):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(gateway.url).port))
    connection.sendall(opening)
    return connection


def refusal(connection):
    with connection:
        head, _, body = connection.recv(10_000).partition(b"\r\n\r\n")
    assert b"application/problem+json" in head
    return json.loads(body)["status"]


def requests_in(gateway):
    return [json.loads(line) for line in gateway.log.splitlines() if line.startswith("{")]


def test_callers_are_named_listed_logged_and_cancelled(idle):
    cluster, gateway, http = idle
    headers = {"Qroute-Caller": "flotte à vélo".encode(), "Qroute-Priority": "high"}
    named = http.post("/v1/routes?wait=0", json=QUEUED, headers=headers).json()["id"]
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(http.post, "/v1/routes?wait=60", json=QUEUED | {"start": 1})
        jobs = wait_until(lambda: (found := http.get("/v1/jobs").json()["jobs"])[1:] and found)
        assert [(job["caller"], job["priority"]) for job in jobs] == [
            ("flotte à vélo", "high"),
            ("http:127.0.0.1", "normal"),
        ]
        cancelled = http.delete(f"/v1/jobs/{jobs[1]['id']}").json()
        assert problem(waiter.result()) == (409, "job_cancelled")
    assert (cancelled["status"], cancelled["error"]["code"]) == ("failed", "job_cancelled")
    assert http.get(f"/v1/jobs/{jobs[1]['id']}").json() == cancelled
    assert http.get("/v1/jobs?status=failed").json()["jobs"][0]["id"] == jobs[1]["id"]
    assert http.delete("/v1/jobs", params={"caller": "flotte à vélo"}).json() == {"cancelled": 1}
    assert problem(http.delete("/v1/jobs")) == (422, "invalid_request")
    bad = http.post("/v1/routes", json=QUEUED, headers={"Qroute-Priority": "urgent"})
    assert problem(bad) == (422, "invalid_request")

    gateway.wait_for("urgent")
    first = requests_in(gateway)[0]
    assert (first["path"], first["status"], first["job"]) == ("/v1/routes", 202, named)
    assert (first["caller"], first["priority"]) == ("flotte à vélo", "high")
    assert cluster.client().jobs() == []


def test_a_job_that_is_evicted_as_it_is_collected_is_still_done(empty_cluster):
    cluster = empty_cluster(redis_cache_bytes=1)
    body = {"graph": cluster.client().put_graph(shapes.grid(40_000))}
    body |= {"starts": list(range(700)), "goals": list(range(700))}
    with connect(cluster.gateway()) as http:
        place = http.post("/v1/matrix?wait=0", json=body).headers["location"]
        cluster.worker(ready=False)
        job = http.get(place, params={"wait": 50}).json()
    assert (job["status"], job["progress"]) == ("done", {"done": 1, "total": 1})
    assert job["result"]["costs"] == cluster.client().matrix(**body).tolist()


def test_the_gateway_stops_waiting_when_its_caller_hangs_up(idle):
    cluster, gateway, _ = idle
    body = json.dumps(QUEUED).encode()
    head = b"POST /v1/routes?wait=600 HTTP/1.1\r\nHost: localhost\r\n"
    head += b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(body)
    with dial(gateway, head + body):
        wait_until(cluster.client().jobs)
    [request] = wait_until(lambda: requests_in(gateway))
    assert [job.id for job in cluster.client().jobs()] == [request["job"]]


def test_on_sigterm_those_who_wait_get_their_jobs_address(idle):
    cluster, gateway, http = idle
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(http.post, "/v1/routes?wait=600", json=QUEUED)
        [job] = wait_until(cluster.client().jobs)
        gateway.send_signal(signal.SIGTERM)
        reply = waiter.result()
    assert (reply.status_code, reply.headers["location"]) == (202, f"/v1/jobs/{job.id}")
    gateway.wait()


def test_on_sigterm_a_request_that_cannot_end_is_told_to_retry(empty_cluster):
    cluster = empty_cluster()
    gateway = cluster.gateway(
        command=patched("from qroute_service.http import server; server.DRAIN_SECONDS = 0.2")
    )
    head = b"POST /v1/routes HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n"
    connection = dial(gateway, head + b"Expect: 100-continue\r\n\r\n")
    assert b"100" in connection.recv(100)
    gateway.end(signal.SIGTERM)
    assert refusal(connection) == 503


def test_a_vast_answer_is_streamed(empty_cluster):
    cluster = empty_cluster()
    cluster.worker()
    key, gateway = cluster.client().put_graph(shapes.chain(3000)), cluster.gateway()
    body = {"graph": key, "pairs": [[n % 1000, 2999] for n in range(100_000)]}
    with connect(gateway) as http:
        before = megabytes(gateway.pid)
        with http.stream("POST", "/v1/batch?wait=50", json=body) as reply:
            assert any(reply.num_bytes_downloaded > 20e6 for _ in reply.iter_raw())
        assert megabytes(gateway.pid, "VmHWM") - before < 200  # the whole is 7,000
        pairs = [*body["pairs"][:50], [0, "ghost"]]
        *routes, unknown = http.post("/v1/batch", json={"graph": key, "pairs": pairs}).json()[
            "routes"
        ]
    assert routes == [route.to_dict() for route in cluster.client().solve_many(key, pairs[:50])]
    assert unknown["code"] == "unknown_node"


def test_headers_and_connections_are_bounded(empty_cluster):
    gateway = empty_cluster().gateway(max_http_connections=3)
    assert refusal(dial(gateway, PARTIAL_GET + b"X: " + b"x" * 70_000 + b"\r\n\r\n")) == 431
    assert refusal(dial(gateway, b"\x00nonsense\r\n\r\n")) == 400
    with connect(gateway) as http:
        assert http.get("/healthz", headers={"X": "x" * 50_000}).is_success
    with dial(gateway), dial(gateway, PARTIAL_GET), dial(gateway, PARTIAL_GET):
        assert refusal(dial(gateway)) == 503
    assert gateway.log.count("status=400") == 1
    assert "raceback" not in gateway.log


def test_a_stalled_request_times_out_but_a_waiting_one_does_not(empty_cluster):
    quick = "from qroute_service.http import connections; connections.STALL_SECONDS = 1"
    gateway = empty_cluster().gateway(command=patched(quick))
    post = b"POST /v1/routes HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{"
    stalled = [dial(gateway, opening) for opening in (b"", PARTIAL_GET, post)]
    with connect(gateway) as http:
        assert http.post("/v1/routes?wait=2.5", json=QUEUED).status_code == 202
    assert list(map(refusal, stalled)) == [408] * 3
    gateway.wait_for("status=202")
    wait_until(lambda: gateway.log.count("status=408") == 3)
    assert "status=400" not in gateway.log
    assert "raceback" not in gateway.log


def test_parsing_is_held_to_its_memory(cluster):
    with connect(cluster.gateway(max_parse_bytes="300MB")) as http:
        bomb = b'{"directed": true, "edges": [], "nodes": [' + b"[[]]," * 8_000_000 + b"0]}"
        assert problem(http.post("/v1/graphs", content=bomb)) == (413, "limit_exceeded")
        edges = [[n, n + 1] for n in range(30_000)]
        reply = http.post("/v1/graphs", json={"edges": edges, "directed": False})
        assert reply.json() == {"hash": Graph.from_edges(edges).hash}


def test_a_crash_and_a_wrong_method_are_problems_too(empty_cluster):
    crash = (
        "import qroute; qroute.AsyncClient.graphs = qroute.AsyncClient.ask = lambda *_, **__: 1 / 0"
    )
    gateway = empty_cluster().gateway(command=patched(crash))
    with connect(gateway) as http:
        assert problem(http.get("/v1/graphs")) == (500, "internal_server_error")
        assert problem(http.post("/v1/routes", json=QUEUED)) == (500, "internal_server_error")
        assert http.get("/v1/routes").headers["allow"] == "POST"
        wrong = http.put("/v1/graphs/city")
    assert (problem(wrong)[0], wrong.headers["allow"]) == (405, "DELETE, GET, PATCH")
    gateway.wait_for("ZeroDivisionError")


def test_an_upload_is_dropped_when_its_caller_hangs_up(idle):
    cluster, gateway, _ = idle
    body = json.dumps({"edges": [[n, n + 1] for n in range(300_000)], "directed": True}).encode()
    head = b"POST /v1/graphs HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body)
    with dial(gateway, head + body):
        wait_until(psutil.Process(gateway.pid).children)[0].suspend()  # so the parse cannot end
    assert wait_until(lambda: requests_in(gateway))[0]["status"] == 400
    assert cluster.client().graphs() == []


def test_all_bodies_together_are_bounded(empty_cluster):
    gateway = empty_cluster().gateway(max_body_bytes=1000)
    head = b"POST /v1/graphs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n"
    callers = [dial(gateway, head + b" " * 990) for _ in range(9)]
    gateway.wait_for("status=429")
    for caller in callers:
        caller.close()
    with connect(gateway) as http:
        assert http.post("/v1/routes", json=QUEUED | {"method": {"name": "sweep"}}).is_success
