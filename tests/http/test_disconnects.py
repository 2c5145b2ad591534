"""A change that is not yet committed stops when its client disconnects."""

import json
import socket

import pytest

from qroute import Graph
from tests.support.gateway import SQUARE, connect
from tests.support.processes import wait_until


@pytest.mark.parametrize("method", ["POST", "PATCH"])
def test_disconnect_stops_a_change_that_waits_for_redis(new_cluster, method):
    cluster = new_cluster()
    gateway, client = cluster.gateway(), cluster.client()
    original_hash = client.put_graph(Graph.from_edges([(1, 2)]), "site")
    with connect(gateway) as http:
        http.get("/v1/graphs/site").raise_for_status()
    path, body = {
        "POST": ("/v1/graphs", json.dumps(SQUARE | {"name": "site"})),
        "PATCH": ("/v1/graphs/site", json.dumps({"close": [[1, 2]]})),
    }[method]
    head = f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"

    cluster.raw.client_pause(600_000, all=False)
    with socket.create_connection(("127.0.0.1", http.base_url.port)) as connection:
        connection.sendall((head + body).encode())
        wait_until(lambda: cluster.raw.info("clients")["blocked_clients"])
    wait_until(lambda: method in gateway.log)
    cluster.raw.client_unpause()
    assert client.graph_info("site").hash == original_hash
