"""Each feature through each interface, with new nodes every time, and one worker.

Each gives its answer as JSON, which is checked against RoutingKit or SciPy. The command line's
times include starting Python, and reading any file of pairs or trips. The gateway has an engine.
The large graph is prepared.
"""

import asyncio
import functools
import http.client
import itertools
import json
import subprocess
from operator import itemgetter

import numpy as np

from benchmarks.features import Case, Features
from benchmarks.timing import duration, heading, row, timed
from qroute import AsyncClient
from qroute.graph.points import as_stop
from qroute.queries import KINDS
from qroute_service.point_text import spelled_stop
from qroute_worker import Engine
from tests.support.processes import QROUTE, Cluster

LAPS, COMMAND_LAPS = 9, 3


class Interfaces:
    """Six ways to ask the same thing."""

    def __init__(self, cluster, runner):
        self.cluster, self.runner = cluster, runner
        self.light = cluster.client()
        self.awaited = [AsyncClient(cluster.url), AsyncClient(cluster.url, engine=Engine())]
        self.address = cluster.gateway().url.removeprefix("http://")
        blocking = (self.light, cluster.client(engine=Engine()))
        self.ways = (
            *(functools.partial(_by_client, client, lambda result: result) for client in blocking),
            *(functools.partial(_by_client, client, runner.run) for client in self.awaited),
            self.by_http,
            self.by_command,
        )

    def by_http(self, name, case):
        connection = http.client.HTTPConnection(self.address)
        if case.command == "update":
            connection.request("PATCH", f"/v1/graphs/{name}", json.dumps(case.fields))
        else:
            path = KINDS[case.fields["kind"]].path
            connection.request("POST", f"/v1/{path}", json.dumps(case.fields | {"graph": name}))
        answer = json.load(connection.getresponse())
        connection.close()
        return answer

    def by_command(self, name, case):
        words = [*case.command.split(), name, "--json"]
        for field, value in case.fields.items():
            if field == "pairs":
                words += ["--pairs", self._file(value)]
            elif field == "trips":
                words.append(self._table(list(itertools.starmap(_trip_row, enumerate(value)))))
            elif field == "points" and case.command == "match":
                words.append(self._table(value))
            elif field != "kind":
                option = f"--{field.removesuffix('s').replace('_', '-')}"
                items = value if isinstance(value, list) else [value]
                words += [f"{option}={_spelled(item)}" for item in items]
        environment = self.cluster.environment()
        done = subprocess.run([*QROUTE, *words], env=environment, capture_output=True, text=True)
        assert not done.returncode, done.stderr
        return json.loads(done.stdout)

    def _table(self, records):
        return self._file([records[0].keys(), *(record.values() for record in records)])

    def _file(self, rows):
        path = self.cluster.folder / "given.csv"
        path.write_text("".join(",".join(map(str, cells)) + "\n" for cells in rows))
        return path


def _trip_row(number, trip):
    return {"trip": number, **trip, "nodes": " ".join(map(str, trip["nodes"]))}


def _spelled(item):
    return spelled_stop(as_stop(item)) if isinstance(item, dict) else item


def _by_client(client, finish, name, case):
    if case.command == "update":
        return {"hash": finish(client.update(name, **case.fields))}
    return finish(client.ask(name, KINDS[case.fields["kind"]].query(**case.fields))).document()


def run(large, small):
    clients = ("`Client`", "with an engine", "`AsyncClient`", "with an engine")
    heading("Work", *clients, "HTTP", "Command line")
    with Cluster(prepare_unasked=False) as cluster, asyncio.Runner() as runner:
        cluster.worker()
        interfaces = Interfaces(cluster, runner)
        for name, workload in (("large", large), ("small", small)):
            interfaces.light.put_graph(workload.graph, name)
            if workload is large:
                row("prepare, large", *_prepare(interfaces, name, workload))
            for title, make in Features(workload).by_title().items():
                times = []
                for way in interfaces.ways:
                    laps = COMMAND_LAPS if way == interfaces.by_command else LAPS
                    times.append(_time(interfaces, way, name, [make() for _ in range(laps)]))
                row(f"{title}, {name}", *times)
        for client in interfaces.awaited:
            runner.run(client.close())


def _time(interfaces, way, name, cases):
    laps = timed(lambda case: way(name, case), cases)
    for case, answer in zip(cases, laps.results, strict=True):
        if case.read:
            np.testing.assert_allclose(case.read(answer), case.expected, rtol=case.tolerance)
    if cases[0].command == "update":
        closed = {closure.node for closure in interfaces.light.closures(name)}
        assert closed >= {case.fields["close_nodes"][0] for case in cases}
        assert interfaces.light.graph_info(name).hash == laps.results[-1]["hash"]
    return duration(laps.median)


def _prepare(interfaces, name, workload):
    """Each way has a topology of its own. The last is the graph's, which the rest then use."""
    case, times = Case("graphs prepare", {"kind": "prepare"}, itemgetter("prepared"), 1), []
    for way in interfaces.ways:
        interfaces.light.put_graph(workload.graph, name)
        if way != interfaces.ways[-1]:
            interfaces.light.update(name, add=[(*workload.nodes(2), 1)])
        times.append(_time(interfaces, way, name, [case]))
    for way in interfaces.ways[:-1]:
        way(name, case)
    return times
