"""Times qroute beside its peers, checks every answer, and prints the tables as Markdown."""

import argparse
import compileall
import importlib
import os
import platform
import sys
import time
from pathlib import Path

from benchmarks.timing import Workload
from qroute import read_graph
from tests.support import shapes

SUITES = (
    "hierarchy",
    "maps",
    "trips",
    "page",
    "searches",
    "training",
    "reading",
    "requests",
    "queries",
    "engine",
    "interfaces",
    "gateway",
    "osrm_api",
    "scale",
    "recovery",
    "pressure",
    "soak",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; default: all")
    parser.add_argument("--dimacs", type=Path, help="a road network, in place of a generated one")
    parser.add_argument("--seed", type=int, default=0, help="of the graphs and the queries")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")

    for package in ("qroute", "qroute_worker", "qroute_service"):  # as installing them does
        compileall.compile_dir(importlib.import_module(package).__path__[0], quiet=2)
    if options.dimacs:
        large = Workload(options.dimacs.name, read_graph(options.dimacs), options.seed)
    else:
        large = Workload("generated roads", shapes.roads(260_000, options.seed), options.seed)
    small = Workload("small roads", shapes.roads(1000, options.seed), options.seed)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.")
    for size, workload in (("Large", large), ("Small", small)):
        graph = workload.graph
        print(f"{size}: {workload.name}, {graph.node_count:,} nodes, {graph.edge_count:,} edges.")
    for name in options.suites or SUITES:
        suite = importlib.import_module(f"benchmarks.{name}")
        print(f"\n## {name.title()}\n\n{suite.__doc__.strip()}\n", flush=True)
        began = time.monotonic()
        suite.run(large, small)
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)


main()
