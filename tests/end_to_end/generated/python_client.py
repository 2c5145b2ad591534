"""Uses what openapi-python-client generated. It runs in that tool's environment."""

import io
import json
import sys

from qroute_client import Client, models
from qroute_client.api.graphs import delete_graph, list_closures, put_graph, update_graph
from qroute_client.api.jobs import get_job
from qroute_client.api.probes import read_metrics
from qroute_client.api.queries import solve, within
from qroute_client.types import File

url, name = sys.argv[1:]
client = Client(url, httpx_args={"trust_env": False})

places = {"a": (0, 0), "b": (100, 0), "c": (100, 100)}
graph = models.NewGraph(
    name=name,
    directed=True,
    edges=[["a", "b", 10], ["b", "c", 10, "bc"], ["a", "c", "Infinity"]],
    positions=[[node, models.PlanePoint(x, y)] for node, (x, y) in places.items()],
    turns=[["a", "b", "c", 4]],
)
stored = put_graph.sync(client=client, body=graph)
by_node = solve.sync(
    client=client, body=models.RouteQuery(graph=name, start="a", goal="c", method=models.Sweep())
)
by_point = solve.sync(
    client=client,
    body=models.RouteQuery(graph=name, start=models.PlanePoint(25, -3), goal="c"),
    qroute_priority=models.Priority.HIGH,
)
error = solve.sync(client=client, body=models.RouteQuery(graph=name, start="a", goal="z"))

query = models.WithinQuery(graph=name, start="a", budget=10, avoid_edges=[["b", "c"], "bc"])
job = within.sync(client=client, body=query, wait=0)
assert get_job.sync(job.id, client=client, wait=30).result.nodes == ["a", "b"]

changes = models.Update(close=[["a", "b"]], weights=[["bc", 5]], reason="flood")
assert update_graph.sync(name, client=client, body=changes, if_match='"0"').status == 412
update_graph.sync(name, client=client, body=changes, if_match=f'"{stored.hash_}"')
assert list_closures.sync(name, client=client).closures[0].edge == ["a", "b"]
assert delete_graph.sync_detailed(name, client=client).status_code == 204

file = File(io.BytesIO(b"source,target,s,m\n1,2,3,4\n"), "roads.csv")
form = models.FileForm(file=file, directed=True, weight=["s", "m"])
uploaded = put_graph.sync(client=client, body=form).hash_
inline = models.InlineGraph.from_dict({"edges": [[1, 2, {"s": 3, "m": 4}]], "directed": True})
for each in (uploaded, inline):
    route = solve.sync(client=client, body=models.RouteQuery(graph=each, start=1, goal=2))
    assert route.totals["m"] == 4
assert "qroute_workers" in read_metrics.sync(client=client)

seen = {
    "nodes": by_node.nodes,
    "costs": [by_node.cost, by_point.cost],
    "snap": by_point.snaps[0].distance,
    "error": error.code,
}
print(json.dumps(seen))
