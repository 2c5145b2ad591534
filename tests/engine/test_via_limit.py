"""A route with `via` stops has a limit on the total length of its legs."""

import numpy as np
import pytest

from qroute import Graph, LimitExceeded, RouteQuery
from qroute_worker import Engine
from qroute_worker.engine.algorithms import legs


@pytest.mark.parametrize("u_turn", [0, 0.5])
def test_a_route_past_the_edge_limit_is_refused(monkeypatch, u_turn):
    monkeypatch.setattr(legs, "MIN_LIMIT", 500)
    nodes, engine = np.arange(101), Engine()
    graph = Graph.from_arrays(nodes[:-1], nodes[1:], np.ones(100), directed=False, u_turn=u_turn)
    route = engine.answer(graph, RouteQuery(start=0, via=[100, 0] * 2, goal=100)).value()
    assert route.cost == 500 + 4 * u_turn
    with pytest.raises(LimitExceeded, match=r"600 edges .* limit of 500"):
        engine.answer(graph, RouteQuery(start=0, via=[100, 0] * 50, goal=100))
