"""A new option is one field in a model and one function on a weighting. All the rest follows."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import qroute
from qroute import Graph
from tests.support.processes import Cluster, environment

NEW_FIELD = "    toll: float | None = None\n"
NEW_WEIGHTING = """
from qroute_worker.engine.weighting.resolution import weighting_option

@weighting_option("toll")
def add_toll(weighting, toll, context):
    return weighting.replace_edge_weights(weighting.model.edge_weights + toll)
"""
RUN_COMMAND = "from qroute_service.cli import main; main()"
SOLVE_WITH_EVERY_CLIENT = """
import json
from qroute_worker import Engine
from tests.support.clients import connected

results = []
for flavour in ("sync", "async"):
    for engine in (None, Engine()):
        with connected(flavour, sys.argv[1], engine=engine) as client:
            # Repeats fill the result cache, and make a light client fetch the goal's Q-table.
            for start in [0, 1, 2, 4] * 3:
                client.solve("city", start, 3)
            client.prepare("city")
            routes = [client.solve("city", 0, 3, toll=toll) for toll in (None, 2, 0.25, None)]
            results.append([(route.nodes, route.cost) for route in routes])
print(json.dumps(results))
"""
GRAPH = Graph.from_edges([(0, 1, 1), (1, 2, 1), (2, 3, 1), (0, 3, 4), (3, 4, 1)])
EXPECTED = [[[0, 1, 2, 3], 3], [[0, 3], 6], [[0, 1, 2, 3], 3.75], [[0, 1, 2, 3], 3]]


@pytest.fixture(scope="module")
def build_command(tmp_path_factory):
    """Gives the command that runs a script on a copy of the library that has the option."""
    directory = tmp_path_factory.mktemp("library")
    model = shutil.copytree(Path(qroute.__file__).parent, directory / "qroute") / "queries/route.py"
    field = "    start: NodeOrPoint\n"
    model.write_text(model.read_text().replace(field, field + NEW_FIELD))
    paths = [str(directory), str(Path(__file__).parents[2])]
    preamble = f"import sys; sys.path[:0] = {paths!r}{NEW_WEIGHTING}"
    return lambda script: [sys.executable, "-c", preamble + script]


@pytest.fixture(scope="module")
def cluster(redis_server, build_command):
    with Cluster() as own:
        own.worker(command=[*build_command(RUN_COMMAND), "worker"])
        own.client().put_graph(GRAPH, "city")
        yield own


def test_option_reaches_both_clients_with_and_without_an_engine(cluster, build_command):
    command = [*build_command(SOLVE_WITH_EVERY_CLIENT), cluster.url]
    assert json.loads(subprocess.check_output(command, env=environment())) == [EXPECTED] * 4


def test_option_reaches_http_and_its_schema(cluster, build_command):
    gateway = cluster.gateway(command=build_command(RUN_COMMAND))
    with httpx.Client(base_url=gateway.url, trust_env=False) as http:
        routes = [
            http.post(
                "/v1/routes", json={"graph": "city", "start": 0, "goal": 3, "toll": toll}
            ).json()
            for toll in (None, 2, 0.25, None)
        ]
        schemas = http.get("/openapi.json").json()["components"]["schemas"]
    assert [[route["nodes"], route["cost"]] for route in routes] == EXPECTED
    assert "toll" in schemas["RouteQuery"]["properties"]
