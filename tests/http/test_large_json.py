"""A large body gives the graph that a small one would, in a fraction of the memory."""

import json
import tracemalloc

import pytest

from qroute import QRouteError
from qroute_service.http import bodies, large_json


def outcome(decode, text):
    try:
        return bodies.new_graph(decode(text))
    except QRouteError as error:
        return type(error), str(error)


@pytest.mark.parametrize(
    "edges",
    [
        [],
        [[0, 1], [1, 2], [2, 0]],
        [[0, 1, 2], [1, 2, 0.5], [2, 0, "Infinity"]],
        [[0, 1, 1], [1, 2, 1], ["a]", [3, 4], 1], [[3, 4], [5, 6], 1], [{"integer": "7"}, 0, 1]],
        [[0, 1, None, "x"], [1, 2, None, 7], [2, 0, None, None]],
        [[0, 1, {"s": 1, "m": 2}], [1, 2, {"m": 3, "s": 4}], [2, 0, {"s": 5, "m": 6}, "id"]],
        [[0, 1, {"s": 1, "m": 2}], [1, 2, {"s": 1, "m": 2}], [2, 0, {"s": 1}]],
        [[0, 1, 1], [1, 2, 1], [2, 0]],
        [[0, 1], [1, 2], [2, 0, 1]],
        [[0, 1, 1], [1, 2, 1], [2, 0, None]],
        [[0, 1, 1], [1, 2, 1], [2, 0, -1]],
        [[0, 1, 1], [1, 2, 1], [2, 0, "5"]],
        [[0, 1, 1], [1, 2, 1], [2, 0, 10**400]],
        [[0, 1, 1], [1, 2, 1], [2.5, 0, 1]],
        [[0, 1, 1], [1, 2, 1], [2]],
        [[0, 1, {"s": None}]],
        [[0, 1, {}]],
        [[0, 1, {"s": {"m": 1}}]],
        [[0, 1, 1], [1, 2, 1], [2, 0, {"s": 2}]],
        [
            [0, 1, {"s": 1}],
            [1, 2, {"s": "Infinity"}],
            [2, 0, {"s": 3}],
            [0, 2, {"s": 4}],
            [1, 0, 5],
        ],
        "nonsense",
    ],
)
def test_batches_give_what_the_whole_would(edges, monkeypatch):
    monkeypatch.setattr(large_json, "BATCH", 2)
    text = json.dumps({"edges": edges, "directed": True, "nodes": [9], "name": "n"}, indent=1)
    assert outcome(large_json.from_large_json, text.encode()) == outcome(json.loads, text)


def test_the_edges_never_all_become_objects():
    edges = [[n, n + 1, n % 997 + 0.5] for n in range(200_000)]
    text = json.dumps({"directed": True, "edges": edges}).encode()
    tracemalloc.start()
    graph = bodies.new_graph(large_json.from_large_json(text)).graph
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert graph.edge_count == 200_000
    assert peak < 7 * len(text)
