"""Routes on a real map through a real Redis and worker, with an installed wheel.

`.ci/run` runs it outside the checkout: `python -m tests.end_to_end.check_wheel MAP`.
"""

import math
import subprocess
import sys

import numpy as np
from scipy.sparse.csgraph import dijkstra

import qroute
import qroute_service.http.server  # noqa: F401 (the wheel must declare the gateway's dependencies)
from tests.support import shapes
from tests.support.processes import QROUTE, Cluster


def check_routes(map_path):
    assert qroute.__file__.startswith(sys.prefix), f"{qroute.__file__} is not from the wheel"
    graph = qroute.read_graph(map_path)
    start = graph.node_count // 2
    lower_bounds = dijkstra(shapes.scipy_matrix(graph), indices=start)
    goal = int(np.where(np.isfinite(lower_bounds), lower_bounds, 0).argmax())
    labels = graph.topology.labels

    with Cluster(timeout=300) as cluster:
        worker, client = cluster.worker(ready=False), cluster.client()
        put_command = [*QROUTE, "graphs", "put", map_path, "--name", "city"]
        subprocess.run(put_command, env=cluster.environment(), check=True)
        assert client.prepare("city").prepared  # by pymetis, which may be built from source
        route = client.solve("city", labels[start], labels[goal])
        route_without_turn_rules = client.solve(graph.with_turns(), labels[start], labels[goal])
        worker.wait_for('route outcome="ok"')

    assert math.isclose(route_without_turn_rules.cost, lower_bounds[goal])
    assert (route.nodes[0], route.nodes[-1]) == (labels[start], labels[goal])
    assert 0.999 < route.cost / lower_bounds[goal] < 1.1, "turn rules only add to the cost"
    print(f"Python {sys.version.split()[0]}: {len(route.nodes)} nodes, totals {route.totals}")


if __name__ == "__main__":
    check_routes(sys.argv[1])
