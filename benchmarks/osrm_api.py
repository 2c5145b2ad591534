"""OSRM's API: the gateway beside `osrm-routed -t 1`, on one connection, with ever new points.

The gateway is one process, on a real Redis with a worker. All three servers have prepared the map,
log each request, and get the same URLs in turn. A route has the default, simplified shape.
Under `wrk`, each server gets requests back to back. In the other rows they take turns on each
table, and so find the processor's caches cold. A table is timed until its last byte is read.

`OSRM_MAPS` lists `.osm.pbf` files, as `PATH` does; by default Leipzig and the large graph.
Points are addresses in Leipzig, and elsewhere lie some 20 m from a node.
`OSRM_PREPARED` is a folder that keeps what OSRM makes of them, since contracting can take long.
"""

import http.client
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

from benchmarks import osrm
from benchmarks.maps import LEIPZIG, read_addresses, write_map
from benchmarks.timing import duration, heading, race, rounded, row
from qroute import NoRoute, Point, RouteQuery, read_graph
from qroute_worker import Engine
from tests.support.processes import Cluster

UNDER_WRK = (("a route with its shape", "route", 2), ("25 x 25 table", "table", 25))
TABLES = ((25, "", 25), (200, "", 5), (1000, "", 3), (200, "?annotations=duration,distance", 5))
"""The size, the options and the laps of each."""
JSON = {"Content-Type": "application/json"}
SCATTER = 2e-4
"""In degrees."""
SCRIPT = """
local places = {}
for line in io.lines("%s") do
  local x, y = line:match("(%%S+) (%%S+)")
  places[#places + 1] = {tonumber(x), tonumber(y)}
end
math.randomseed(%d)
local function point()
  local place = places[math.random(#places)]
  local x, y = place[1] + %f * (2 * math.random() - 1), place[2] + %f * (2 * math.random() - 1)
  return string.format("%%.6f,%%.6f", x, y)
end
request = function()
  local points = {}
  for i = 1, %d do points[i] = point() end
  return wrk.format("GET", "/%s/v1/map/" .. table.concat(points, ";"))
end
"""


def run(large, _):
    if not shutil.which("wrk"):
        print("Skipped: `wrk` is not installed.")
        return
    rng = np.random.default_rng(large.seed)
    heading("Map", "Work", "qroute", "MLD", "Speed", "CH", "Speed")
    default = f"{LEIPZIG}{os.pathsep}" if LEIPZIG.exists() else ""
    for given in os.environ.get("OSRM_MAPS", default).split(os.pathsep):
        with Cluster() as cluster:
            stem = f"{large.name.partition('.')[0]}-{large.seed}"
            path = Path(given or write_map(large.graph, cluster.folder / f"{stem}.osm.pbf", 0, rng))
            contest = Contest(cluster, path, rng)
            for work, (ours, *theirs) in contest.rows():
                cells = [(duration(each), f"{rounded(each / ours)}x") for each in theirs]
                row(path.name.partition(".")[0], work, duration(ours), *cells[0], *cells[1])


class Contest:
    def __init__(self, cluster, path, rng):
        self.cluster, self.rng, self.graph = cluster, rng, read_graph(path)
        addresses = read_addresses(path)
        self.positions = self.graph.positions if addresses is None else addresses
        self.scatter = SCATTER if addresses is None else 0
        data = osrm.prepare_both(path, os.environ.get("OSRM_PREPARED", cluster.folder))
        cluster.worker()
        cluster.client().put_graph(self.graph, "map")
        servers = cluster.gateway(), *(osrm.routed(cluster, data, way) for way in ("mld", "ch"))
        self.urls = [server.url for server in servers]
        self.links = [http.client.HTTPConnection(url[7:], timeout=600) for url in self.urls]
        self.links[0].request("POST", "/v1/prepare?wait=600", json.dumps({"graph": "map"}), JSON)
        assert json.load(self.links[0].getresponse())["prepared"]
        self.searcher = Engine()
        """It has no hierarchy, so its plain searches check the gateway's answers."""

    def rows(self):
        self.check_routes()
        for work, *asked in UNDER_WRK:
            laps = [[self.wrk(url, lap, *asked) for url in self.urls] for lap in range(5)]
            yield f"{work}, under wrk", np.median(laps, axis=0)
        for size, options, laps in TABLES:
            work = f"{size} x {size} table" + (", with distances" if options else "")
            yield work, self.tables(size, options, laps)

    def points(self, count):
        places = self.rng.choice(self.positions, count)
        return (places + self.rng.uniform(-self.scatter, self.scatter, (count, 2))).round(6)

    def ask(self, service, batches, options=""):
        """What each server took, and replied."""
        for link in self.links:  # each server hangs up on a caller that is idle for long
            link.close()
        paths = [";".join(f"{x:.6f},{y:.6f}" for x, y in points) for points in batches]
        paths = [f"/{service}/v1/map/{path}{options}" for path in paths]
        return race(paths, *(lambda path, link=link: _get(link, path) for link in self.links))

    def searched(self, start, goal):
        start, goal = (Point(lon=x, lat=y) for x, y in (start.tolist(), goal.tolist()))
        try:
            query = RouteQuery(start=start, goal=goal, radius=np.inf)
            return self.searcher.answer(self.graph, query).value().cost
        except NoRoute:
            return np.nan

    def check_routes(self):
        pairs = [self.points(2) for _ in range(50)]
        ours, *theirs = (
            [json.loads(reply).get("routes", [{}])[0] for reply in timed.results]
            for timed in self.ask("route", pairs)
        )
        expected = [self.searched(*pair) for pair in pairs]
        np.testing.assert_allclose(_column(ours, "duration"), expected, atol=0.051)
        for routes in theirs:
            _check_near(_column(ours, "distance"), _column(routes, "distance"), 0.1)

    def wrk(self, url, seed, service, size):
        """The seconds for each request."""
        places, script = self.cluster.folder / "places", self.cluster.folder / "routes.lua"
        if not places.exists():
            np.savetxt(places, self.rng.permutation(self.positions)[:20_000], "%.6f")
        script.write_text(SCRIPT % (places, seed, self.scatter, self.scatter, size, service))
        command = ["wrk", "-t1", "-c1", "-d1s", "-s", script, url]
        report = subprocess.check_output(command, text=True)
        refused = sum(map(int, re.findall(r"responses: (\d+)", report)))
        assert refused < 0.2 * int(re.search(r"(\d+) requests in", report)[1]), report  # no route
        return 1 / float(re.search(r"Requests/sec:\s+(\S+)", report)[1])

    def tables(self, size, options, laps):
        batches = [self.points(size) for _ in range(laps)]
        times = self.ask("table", batches, options)
        ours, *theirs = (json.loads(timed.results[0]) for timed in times)
        costs, points = np.array(ours["durations"], float), batches[0]
        for start, goal in self.rng.integers(size, size=(20, 2)):
            expected = self.searched(points[start], points[goal])
            np.testing.assert_allclose(costs[start, goal], expected, atol=0.051)
        for table in theirs:  # OSRM charges for each turn, and so takes other ways
            _check_near(costs, np.array(table["durations"], float), 0.35)
            if options:
                _check_near(*(np.array(each["distances"], float) for each in (ours, table)), 0.1)
        assert all(b'"code":"Ok"' in reply for timed in times for reply in timed.results)
        return [timed.median for timed in times]


def _get(link, path):
    try:
        link.request("GET", path)
        return link.getresponse().read()
    except ConnectionError:  # it was idle while another took long
        link.close()
        link.request("GET", path)
        return link.getresponse().read()


def _column(routes, name):
    return np.array([route.get(name, np.nan) for route in routes])


def _check_near(ours, theirs, share):
    assert np.nanmedian(np.abs(ours - theirs) / (theirs + 1)) < share
