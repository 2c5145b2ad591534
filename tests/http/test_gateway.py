"""A real gateway process, in front of a real Redis and worker."""

import asyncio
import gzip
import json
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.gateway import connect
from tests.support.oracle import EIGHT, EIGHT_EDGES
from tests.support.processes import QROUTE, environment, wait_until

INLINE = {"edges": EIGHT_EDGES, "directed": False}


@pytest.fixture
def city(http):
    name = f"a/b {uuid.uuid4().hex}"
    assert http.post("/v1/graphs", json=INLINE | {"name": name, "goal": 7}).json() == {
        "hash": EIGHT.hash
    }
    return name


def problem(response):
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == response.status_code
    assert ("retry-after" in response.headers) == (response.status_code in (429, 503))
    return response.status_code, response.json()["code"]


def test_a_route_by_name_hash_or_inline_graph_is_the_librarys(http, city, cluster):
    expected = cluster.client().solve(EIGHT, 3, 7).to_dict()
    for graph in (city, EIGHT.hash, INLINE):
        assert (
            http.post("/v1/routes", json={"graph": graph, "start": 3, "goal": 7}).json() == expected
        )
    assert http.post("/v1/routes", json={"graph": city, "start": 3}).json() == expected


def test_each_other_query(http, city):
    def ask(path, **fields):
        return http.post(f"/v1/{path}", json={"graph": city} | fields).raise_for_status().json()

    assert ask("routes", start=0, via=[6], avoid_edges=[[4, 7]])["cost"] == 7
    assert ask("nearest", start=0, goals=[3, 4])["nodes"] == [0, 1, 4]
    assert ask("within", start=0, budget=1)["nodes"] == [0, 1]
    assert len(ask("alternatives", start=0, k=2)["routes"]) == 2
    assert ask("train", method={"name": "sampling", "steps": 5000})["q_matrix"][2][7] == 100
    http.patch(f"/v1/graphs/{city}", json={"close_nodes": [0]})
    assert ask("matrix", starts=[3], goals=[7, 0])["costs"] == [[2, None]]
    found, none, unknown = ask("batch", pairs=[[3, 7], [3, 0], [3, "ghost"]])["routes"]
    assert (found["cost"], none, unknown["code"]) == (2, None, "unknown_node")


def test_labels_keep_their_kind_and_every_digit(http):
    nodes = [2**53, 2**53 + 1, "7", [3, 4]]
    graph = {"edges": [nodes[i : i + 2] for i in range(3)], "directed": True}
    reply = http.post("/v1/routes", json={"graph": graph, "start": nodes[0], "goal": nodes[-1]})
    assert reply.json()["nodes"] == [2**53, {"integer": "9007199254740993"}, "7", [3, 4]]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"graph": "/etc/hostname", "start": 0, "goal": 1}, (404, "unknown_graph")),
        ({"graph": INLINE, "start": 0, "goal": 70}, (422, "unknown_node")),
        ({"graph": INLINE, "start": 0, "goal": 7, "avoid_nodes": [1]}, (422, "no_route")),
        ({"graph": INLINE, "start": 0}, (422, "invalid_request")),
        ({"graph": INLINE, "start": 0.5, "goal": 7}, (422, "invalid_request")),
        ({"graph": INLINE, "start": 0, "goal": 7, "avoid": [1]}, (422, "invalid_request")),
        ({"graph": {"edges": [[0, 1]]}, "start": 0, "goal": 1}, (422, "invalid_request")),
        (
            {"graph": INLINE | {"edges": [[0, 1, -1]]}, "start": 0, "goal": 1},
            (422, "invalid_graph"),
        ),
        ({"graph": INLINE, "start": float("nan"), "goal": 7}, (422, "invalid_request")),
        ([], (422, "invalid_request")),
    ],
)
def test_errors_are_problems_with_the_librarys_code(http, body, expected):
    assert problem(http.post("/v1/routes", content=json.dumps(body))) == expected


def test_graphs_are_listed_described_updated_and_deleted(http, city):
    path, change = f"/v1/graphs/{city}", {"weights": [[2, 7, 9]], "add": [[3, 8, 1, "lift"]]}
    assert city in [info["name"] for info in http.get("/v1/graphs").json()["graphs"]]
    tag = http.get(path).headers["etag"]
    version = http.patch(path, json=change, headers={"If-Match": tag}).json()["hash"]
    assert problem(http.patch(path, json=change, headers={"If-Match": tag})) == (412, "conflict")
    assert problem(http.patch(path, json={"expected": EIGHT.hash})) == (409, "conflict")
    assert http.get(path).json()["hash"] == version
    http.patch(path, json={"weights": [["lift", 0.5]]})
    assert http.post("/v1/routes", json={"graph": city, "start": 8}).json()["cost"] == 4.5
    assert http.delete(path).status_code == 204
    assert problem(http.get(path)) == (404, "unknown_graph")


def test_an_uploaded_file_is_read_and_its_name_opens_nothing(http, tmp_path):
    (tmp_path / "roads.v").write_text("99\n")
    content = "".join(f"{u} {v}\n" for u, v in EIGHT_EDGES).encode()
    for file in (("roads.txt.gz", gzip.compress(content)), (str(tmp_path / "roads.e"), content)):
        reply = http.post("/v1/graphs", files={"file": file}, data={"directed": "false"})
        assert reply.json() == {"hash": EIGHT.hash}
    reply = http.post("/v1/graphs", files={"file": ("roads.txt", content)})
    assert problem(reply) == (422, "invalid_graph")
    assert reply.json()["detail"].startswith("roads.txt")


def test_others_are_answered_during_a_large_upload(gateway, http):
    body = json.dumps({"edges": [[n, n + 1, 1.5] for n in range(500_000)], "directed": True})
    with ThreadPoolExecutor() as pool:
        upload = pool.submit(http.post, "/v1/graphs", content=body)
        parsers = wait_until(psutil.Process(gateway.pid).children)
        for parser in parsers:
            parser.suspend()
        try:
            assert all(http.get("/healthz").is_success for _ in range(50))
            assert not upload.done()
        finally:
            for parser in parsers:
                parser.resume()
    assert http.get(f"/v1/graphs/{upload.result().json()['hash']}").json()["edge_count"] == 500_000


def test_five_hundred_callers_get_their_answers(http):
    async def crowd():
        limits = httpx.Limits(max_connections=500, max_keepalive_connections=0)
        async with httpx.AsyncClient(limits=limits, timeout=90, trust_env=False) as client:
            url = http.base_url.join("/v1/within?wait=80")
            bodies = [{"graph": INLINE, "start": 0, "budget": n / 500} for n in range(500)]
            return await asyncio.gather(*(client.post(url, json=body) for body in bodies))

    assert [reply.json()["nodes"] for reply in asyncio.run(crowd())] == [[0]] * 500


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example:80"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_on_loopback_other_sites_are_refused(http, headers):
    assert problem(http.get("/v1/graphs", headers=headers)) == (403, "forbidden")
    assert http.get("/v1/graphs", headers={"Host": "[::1]:8000"}).is_success


def test_beyond_loopback_it_needs_a_token_to_start():
    command = [*QROUTE, "serve", "--host", "0.0.0.0"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert (done.returncode, "QROUTE_TOKEN" in done.stderr) == (2, True)


def test_an_embedded_gateway_with_a_token_and_a_small_limit(cluster):
    gateway = cluster.gateway(redis_url="", token="secret", max_body_bytes=1000)
    assert "nothing persists" in gateway.log
    with connect(gateway) as http:
        assert http.get("/healthz").is_success
        wait_until(lambda: http.get("/readyz").is_success)
        for path in ("/v1/graphs", "/metrics", "/openapi.json", "/healthz/../metrics"):
            wrong = http.get(path, headers={"Authorization": "Bearer secre"})
            assert problem(http.get(path)) == problem(wrong) == (401, "unauthorized")

        http.headers["Authorization"] = "Bearer secret"
        route = http.post("/v1/routes", json={"graph": INLINE, "start": 0, "goal": 7})
        assert route.json()["cost"] == 3
        for body in (b" " * 1001, iter([b" " * 600] * 2)):
            assert problem(http.post("/v1/graphs", content=body)) == (413, "limit_exceeded")
    gateway.end()


def test_a_job_that_waits_and_a_service_in_trouble(new_cluster):
    cluster = new_cluster(max_waiting_jobs=2)
    with connect(cluster.gateway()) as http:

        def solve(**fields):
            return http.post("/v1/routes?wait=0", json={"graph": INLINE, "goal": 7} | fields)

        def metrics():
            families = text_string_to_metric_families(http.get("/metrics").text)
            return {
                " ".join([sample.name, *sample.labels.values()]): sample.value
                for family in families
                for sample in family.samples
            }

        assert problem(http.get("/readyz")) == (503, "unavailable")
        good, bad = solve(start=0), solve(start=70)
        assert (good.status_code, good.json()["status"]) == (202, "queued")
        assert http.get(good.headers["location"]).json() == good.json()
        assert problem(solve(start=1)) == (429, "overloaded")
        assert metrics()["qroute_queue_depth"] == 2

        cluster.worker()
        done = http.get(good.headers["location"], params={"wait": 30}).json()
        assert (done["status"], done["result"]["cost"]) == ("done", 3)
        failed = http.get(bad.headers["location"], params={"wait": 30}).json()
        assert failed["error"]["code"] == "unknown_node"
        assert problem(http.get("/v1/jobs/nonsense")) == (404, "unknown_job")
        assert http.get("/readyz").is_success
        for name in ("qroute_job_seconds_count", "qroute_job_wait_seconds_count"):
            assert (
                metrics()[f"{name} route ok normal"] == metrics()[f"{name} route error normal"] == 1
            )

        cluster.redis.end()
        assert problem(solve(start=2)) == (503, "unavailable")
        assert http.get("/healthz").is_success


def test_schemathesis_finds_no_500_and_no_reply_outside_the_schema(empty_cluster, tmp_path):
    cluster = empty_cluster(job_time_limit=1)
    cluster.worker()
    cluster.client().put_graph(EIGHT, "city", goal=7)
    gateway = cluster.gateway()
    # The largest `steps` runs into the time limit above, which is a documented 503.
    statuses = '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "4xx", "503"]'
    (tmp_path / "schemathesis.toml").write_text(statuses)
    checks = "status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{gateway.url}/openapi.json"]
    command += ["--checks", f"not_a_server_error,{checks}", "--seed", "1", "--max-examples", "25"]
    command += ["--phases", "examples,coverage,fuzzing", "--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    assert "Traceback" not in gateway.log


def test_named_weights(http):
    def ask(path, **fields):
        return http.post(f"/v1/{path}", json={"graph": name} | fields)

    name = uuid.uuid4().hex
    edges = [["a", "b", {"s": 1, "m": "Infinity"}], ["b", "c", {"s": 2, "m": 7}]]
    key = http.post("/v1/graphs", json={"edges": edges, "directed": True, "name": name}).json()
    file = ("roads.csv", "source,target,m,s\na,b,inf,1\nb,c,7,2\n")
    form = {"directed": "true", "weight": ["s", "m"]}
    assert http.post("/v1/graphs", files={"file": file}, data=form).json() == key
    assert http.get(f"/v1/graphs/{name}").json()["weight_names"] == ["s", "m"]

    route = ask("routes", start="a", via=["b"], goal="c").json()
    assert route["totals"] == {"s": 3, "m": None}
    assert route["legs"][1] == {"nodes": ["b", "c"], "cost": 2, "totals": {"s": 2, "m": 7}}
    assert ask("matrix", starts=["a", "b"], goals=["c"], total="m").json()["costs"] == [[None], [7]]
    assert problem(ask("routes", start="a", goal="c", weight="m")) == (422, "no_route")
    assert problem(ask("within", start="a", budget=1, weight="km")) == (422, "invalid_request")
    assert ask("within", start="a", budget=9, avoid_nodes=["c"]).json()["nodes"] == ["a", "b"]

    path, changes = f"/v1/graphs/{name}", [["a", "b", {"m": 4}], ["b", "c", "Infinity"]]
    assert http.patch(path, json={"weights": changes}).is_success
    route = ask("nearest", start="a", goals=["c"], weight="m").json()
    assert route["totals"] == {"s": None, "m": 11}
    for missing in ({"weights": [["a", "b", {"m": None}]]}, {"add": [["a", "c", {"s": 1}]]}):
        assert problem(http.patch(path, json=missing)) == (422, "invalid_graph")


def test_legs_that_add_up_past_a_float_are_the_callers_error(http):
    graph = {"edges": [["a", "c", 1e307]], "directed": False}
    body = {"graph": graph, "start": "a", "goal": "c", "via": ["c", "a"] * 20}
    assert problem(http.post("/v1/routes", json=body)) == (422, "invalid_request")


def test_the_gateway_answers_quick_queries_without_a_worker(empty_cluster):
    cluster = empty_cluster()
    cluster.client().put_graph(EIGHT, "city", goal=7)
    with connect(cluster.gateway()) as http:
        assert http.post("/v1/routes", json={"graph": "city", "start": 0}).json()["cost"] == 3
    assert cluster.client().status().counters["submitted"] == 0


def test_weights_that_are_all_null_do_not_become_hops(http):
    reply = http.post("/v1/graphs", json={"edges": [["a", "b", None]], "directed": True})
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_graph")


def test_the_options_for_reading_reach_the_reader(http):
    form = {"format": "edgelist", "header": "true", "encoding": "cp1252", "exact_labels": "true"}
    file = ("a.txt", "x y\né É\nÉ é".encode("cp1252"))
    key = http.post("/v1/graphs", files={"file": file}, data=form).json()["hash"]
    route = http.post("/v1/routes", json={"graph": key, "start": "é", "goal": "É"}).json()
    assert route["nodes"] == ["é", "É"]


def test_if_match_takes_a_list_and_holds_for_every_change(http, city):
    path = f"/v1/graphs/{city}"
    stale = http.get(path).headers["etag"]
    current = http.patch(path, json={"close": [[0, 1]], "request_id": "r"}).headers["etag"]
    for tags in (stale, f'{stale}, "other"', f"W/{current}"):
        headers = {"If-Match": tags}
        assert problem(http.delete(path, headers=headers)) == (412, "conflict")
        upload = http.post("/v1/graphs", json=INLINE | {"name": city}, headers=headers)
        assert problem(upload) == (412, "conflict")
    either = {"If-Match": f"{stale}, {current}"}
    assert problem(http.patch(path, json={"request_id": "r"}, headers=either)) == (409, "conflict")
    assert http.patch(path, json={}, headers=either).is_success
    assert http.delete(path, headers=either).status_code == 204


def test_closures_are_listed_kept_reported_and_reset(http, city):
    http.patch(f"/v1/graphs/{city}", json={"close": [[0, 1], [5, 6]], "reason": "works"})
    smaller = {"edges": [[0, 1]], "directed": False, "name": city}
    [dropped] = http.post("/v1/graphs", json=smaller).json()["dropped"]
    assert dropped == {"edge": [5, 6], "edge_id": None, "node": None, "reasons": ["works"]}
    assert http.get(f"/v1/closures/{city}").json() == {"closures": [dropped | {"edge": [0, 1]}]}
    form = {"name": city, "directed": "false", "keep_closures": "false"}
    http.post("/v1/graphs", files={"file": ("a.csv", "source,target\n0,1\n")}, data=form)
    assert http.get(f"/v1/closures/{city}").json() == {"closures": []}


def test_a_wide_integer_is_spelled_out_everywhere_and_read_in_either_form(http):
    def ask(path, **fields):
        return http.post(f"/v1/{path}", json={"graph": name} | fields).raise_for_status().json()

    name, number = uuid.uuid4().hex, -(2**53) - 1
    wide = {"integer": str(number)}
    edges = [["a", wide, 1, wide], [number, [1, wide], 1], ["a", "z", 1]]
    graph = {"edges": edges, "directed": True, "name": name, "goal": wide}
    http.post("/v1/graphs", json=graph).raise_for_status()
    route = ask("routes", start="a", via=[number], goal=[1, number])
    assert (route["nodes"], route["edge_ids"]) == (["a", wide, [1, wide]], [wide, None])
    assert route["legs"][0]["nodes"] == ["a", wide]
    assert ask("batch", pairs=[[wide, number]])["routes"][0]["nodes"] == [wide]
    assert ask("within", start=wide, budget=0)["nodes"] == [wide]
    assert ask("within", start="a", budget=9, avoid_edges=[wide])["nodes"] == ["a", "z"]
    seed = {"integer": str(2**60)}
    training = ask("train", method={"name": "sampling", "seed": seed})
    assert (training["goal"], training["nodes"][0]) == (wide, wide)
    assert http.get(f"/v1/graphs/{name}").json()["goal"] == wide
    http.patch(f"/v1/graphs/{name}", json={"close": [wide], "weights": [[wide, 2]]})
    [closure] = http.get(f"/v1/closures/{name}").json()["closures"]
    assert (closure["edge"], closure["edge_id"]) == (["a", wide], wide)
    for bad in (
        {"integer": 5},
        {"integer": "5.0"},
        {"integer": "9" * 19},
        {"integer": "5", "x": 1},
    ):
        reply = http.post("/v1/routes", json={"graph": name, "start": bad})
        assert problem(reply) == (422, "invalid_request")


def test_a_large_body_that_is_not_json_is_the_callers_error(http):
    reply = http.post("/v1/graphs", content=b'{"edges": [[1, 2]],' + b" " * 200_000)
    assert problem(reply) == (422, "invalid_request")


def test_an_offer_of_http2_is_declined_and_the_body_still_read(http, city):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMA"}
    for start, cost in ((0, 3), (1, 2)):
        reply = http.post("/v1/routes", json={"graph": city, "start": start}, headers=offer)
        assert reply.json()["cost"] == cost


def test_if_match_any_needs_the_name_to_exist(http, city):
    def upload(name):
        return http.post("/v1/graphs", json=INLINE | {"name": name}, headers={"If-Match": "*"})

    assert (upload(city).status_code, upload(f"{city} too").status_code) == (200, 412)
