"""Repeated routes under `wrk`, beside a bare FastAPI handler that takes and gives the same JSON.

Then ever new queries, with one gateway process and with two. `python -m benchmarks.gateway` runs
that part alone.
"""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import psutil
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.timing import Workload, check, heading, rounded, row
from tests.support import shapes
from tests.support.processes import Cluster, free_port

# For wrk's Lua, in which `node()` is a random label and `nodes(n)` a list of them.
NEW_QUERIES = {
    "routes": ("routes", """'"start": ' .. node() .. ', "goal": ' .. node()"""),
    "25 x 25 matrices": ("matrix", """'"starts": ' .. nodes(25) .. ', "goals": ' .. nodes(25)"""),
}
RANDOM_REQUESTS = """
math.randomseed({seed})
local function node() return {first} + math.random({count}) - 1 end
local function nodes(count)
  local list = {{}}
  for at = 1, count do list[at] = node() end
  return '[' .. table.concat(list, ',') .. ']'
end
function request()
  local body = '{{"graph": "{key}", ' .. {fields} .. '}}'
  return wrk.format('POST', nil, {{['Content-Type'] = 'application/json'}}, body)
end
"""


class Question(BaseModel):
    graph: str
    start: int
    goal: int


class Leg(BaseModel):
    nodes: list[int]
    cost: float
    totals: dict[str, float]


class Route(Leg):
    legs: list[Leg]
    weights: list[float]
    edge_ids: list[int | None]
    graph_hash: str


def bare_app():
    app, route = FastAPI(), Route.model_validate_json(Path(os.environ["ROUTE"]).read_text())

    @app.post("/v1/routes")
    async def solve(question: Question) -> Route:
        return route

    return app


def run(large, small):
    if not shutil.which("wrk"):
        print("Skipped: `wrk` is not installed.")
        return
    heading("Route", "Callers", "qroute a second", "Bare a second", "Share", "Errors")
    with Cluster() as cluster:
        cluster.worker()
        url = cluster.gateway().url
        for name, workload in (("large", large), ("small", small)):
            key = cluster.client().put_graph(workload.graph, name)
            start, goal = workload.nodes(2)
            route = _post(url, {"graph": key, "start": start, "goal": goal})
            check(route["cost"], workload.scipy_cost(start, goal))
            bare, bare_url = _start_bare(cluster, route)
            for by, graph, callers in (("hash", key, 32), ("name", name, 32), ("name", name, 500)):
                body = {"graph": graph, "start": start, "goal": goal}
                assert _post(url, body) == _post(bare_url, body)
                laps = [[_wrk(cluster, to, body, callers) for to in (url, bare_url)] for _ in "123"]
                ours, theirs = np.median(laps, axis=0)[:, 0]
                errors = sum(lap[0][1] for lap in laps)
                work = f"{len(route['nodes'])} nodes, by {by}"
                row(work, callers, rounded(ours), rounded(theirs), f"{ours / theirs:.0%}", errors)
            bare.end()
    print()
    compare_processes(large.seed)


def compare_processes(seed):
    workload = Workload("roads", shapes.roads(50_000, seed), seed)
    graph = {"first": workload.first, "count": workload.graph.node_count}
    work = f"Ever new, on {graph['count']:,} nodes"
    heading(work, "One process, a second", "Two", "Ratio", "Cores in use", "Became jobs", "Errors")
    with Cluster() as cluster:
        cluster.worker()
        client = cluster.client()
        key = client.put_graph(workload.graph)
        assert client.prepare(key, timeout=300).prepared
        gateways = [cluster.gateway(processes=count) for count in (1, 2)]
        for name, (path, fields) in NEW_QUERIES.items():

            def lap(gateway, path=path, fields=fields):
                anew = random.getrandbits(31)
                script = RANDOM_REQUESTS.format(seed=anew, key=key, fields=fields, **graph)
                url, before = f"{gateway.url}/v1/{path}", _cpu_seconds(gateway)
                rate, errors = _run_wrk(cluster, url, script, 32, seconds=2)
                return rate, (_cpu_seconds(gateway) - before) / 2, errors

            for gateway in gateways:  # each process loads the graph and its hierarchy
                lap(gateway)
            jobs = client.status().counters["submitted"]
            laps = np.array([list(map(lap, gateways)) for _ in "123"])
            jobs = client.status().counters["submitted"] - jobs
            (one, two), cores, _ = np.median(laps, axis=0).T
            in_use, errors = "{:.2f} and {:.2f}".format(*cores), int(laps[..., 2].sum())
            row(name, rounded(one), rounded(two), f"{two / one:.2f}x", in_use, jobs, errors)
        for gateway in gateways:
            for start, goal in zip(workload.nodes(4), workload.nodes(4), strict=True):
                route = _post(gateway.url, {"graph": key, "start": start, "goal": goal})
                check(route["cost"], workload.scipy_cost(start, goal))
            gateway.end(signal.SIGTERM)


def _cpu_seconds(gateway):
    parent = psutil.Process(gateway.pid)
    return sum(sum(process.cpu_times()[:2]) for process in (parent, *parent.children()))


def _post(url, body):
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/v1/routes", json.dumps(body).encode(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)


def _start_bare(cluster, route):
    (path := cluster.folder / "route.json").write_text(json.dumps(route))
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "--factory", "benchmarks.gateway:bare_app"]
    command += ["--port", str(port), "--no-access-log", "--no-proxy-headers"]
    bare = cluster.spawn(command, env=os.environ | {"ROUTE": str(path)}).wait_for("running on")
    return bare, f"http://127.0.0.1:{port}"


def _wrk(cluster, url, body, callers):
    script = (
        f"wrk.method = 'POST'\nwrk.body = '{json.dumps(body)}'\n"
        "wrk.headers['Content-Type'] = 'application/json'\n"
    )
    return _run_wrk(cluster, f"{url}/v1/routes", script, callers, seconds=3)


def _run_wrk(cluster, url, script, callers, seconds):
    """Requests a second, and errors."""
    (path := cluster.folder / "post.lua").write_text(script)
    command = ["wrk", "-t1", f"-c{callers}", f"-d{seconds}s", "--timeout", "10s", "-s", path]
    report = subprocess.check_output([*command, url], text=True)
    errors = re.findall(r"(?:connect|read|write|timeout|responses:) (\d+)", report)
    return float(re.search(r"Requests/sec:\s+(\S+)", report)[1]), sum(map(int, errors))


if __name__ == "__main__":
    compare_processes(seed=0)
