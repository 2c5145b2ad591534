"""OSRM's programs, from the `osrm-bindings` wheel."""

import contextlib
import importlib.util
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support.processes import free_port

MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-6)
"""
MATCH = """
import json, osrm, sys, time
engine = osrm.OSRM(storage_config=sys.argv[1], algorithm="MLD", use_shared_memory=False)
for line in sys.stdin:
    trace, began = json.loads(line), time.perf_counter()
    fixes = dict(coordinates=list(map(tuple, trace)), radiuses=[10.0] * len(trace))
    asked = osrm.MatchParameters(
        **fixes, overview="full", geometries="geojson", generate_hints=False
    )
    try:
        found = engine.Match(asked)["matchings"]
    except RuntimeError:
        found = []
    seconds = time.perf_counter() - began
    lines = [[list(point) for point in each["geometry"]["coordinates"]] for each in found]
    print(json.dumps([seconds, lines]), flush=True)
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    """At its peak."""


def usage_of(*command):
    """Through a small process, since a child's peak memory begins at its parent's."""
    words = subprocess.check_output([sys.executable, "-c", MEASURE, *command]).split()
    return Usage(*map(float, words))


def home():
    if not (spec := importlib.util.find_spec("osrm")):
        raise SystemExit("osrm-bindings is not installed; `make bench` installs it")
    return Path(spec.origin).parent


def prepare(extract):
    """Extract, partition and customize a `.osm.pbf` for a car, on every core."""
    programs, data = home() / "bin", str(extract).removesuffix(".osm.pbf") + ".osrm"
    steps = [
        usage_of(programs / "osrm-extract", "-p", home() / "share/profiles/car.lua", extract),
        usage_of(programs / "osrm-partition", data),
        usage_of(programs / "osrm-customize", data),
    ]
    return Usage(sum(step.seconds for step in steps), max(step.megabytes for step in steps))


def prepare_both(extract, folder):
    """For MLD and CH, in a folder that may have the files already. Returns their common name.

    The car's `excludable` classes are left out, or contracting would be repeated for each.
    """
    data = Path(folder, extract.name.partition(".")[0] + ".osrm")
    if not Path(f"{data}.hsgr").exists():
        profiles = shutil.copytree(
            home() / "share/profiles", f"{data}.profiles", dirs_exist_ok=True
        )
        car = Path(profiles, "car.lua")
        car.write_text(
            re.sub(r"(?s)(excludable = Sequence \{).*?\n    \}", r"\1}", car.read_text())
        )
        copy = Path(folder, extract.name)
        copy.write_bytes(extract.read_bytes())
        usage_of(home() / "bin/osrm-extract", "-p", car, copy)
        for step in ("partition", "customize", "contract"):
            usage_of(home() / f"bin/osrm-{step}", data)
    return data


def routed(cluster, data, algorithm):
    """Start `osrm-routed` on one thread. The process has a `url`."""
    port = free_port()
    options = ["-i", "127.0.0.1", "-p", str(port), "-t", "1", "-a", algorithm]
    options += ["--max-table-size", "1000", "--max-header-size", "65536"]
    server = cluster.spawn([home() / "bin/osrm-routed", *options, data]).wait_for("waiting")
    server.url = f"http://127.0.0.1:{port}"
    return server


@contextlib.contextmanager
def matcher(extract):
    """Gives `match(points)`: the seconds that OSRM took in its own process, and the lines found."""
    prepare(extract)
    command = [sys.executable, "-c", MATCH, str(extract).removesuffix(".osm.pbf") + ".osrm"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:

        def match(points):
            print(json.dumps([[p.lon, p.lat] for p in points]), file=child.stdin, flush=True)
            return json.loads(child.stdout.readline())

        yield match
