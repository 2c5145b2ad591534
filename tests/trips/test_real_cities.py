"""Porto's real trips, and simulated ones on real maps. docs/benchmarks.md has the figures."""

import numpy as np
import pytest

from qroute import Client, read_graph
from qroute_worker import Engine
from tests.support.clients import named
from tests.support.public_data import public
from tests.support.trips import Tracer, manhattan_regret, overlap, porto


@pytest.fixture(scope="module")
def client(server):
    with Client(server, engine=Engine()) as own:
        yield own


def judged(client, count=None, at=False, costs=None):
    city = porto()
    name = named(client, city.graph)
    assert not client.learn(name, city.trips(slice(count or city.cut), at=at, costs=costs)).rejected
    return city.judged(client, name, at=at)


@pytest.mark.parametrize(
    ("options", "most"), [({}, 0.18), ({"at": True}, 0.165), ({"count": 1000}, 0.196)]
)
def test_portos_later_trips_are_forecast(client, options, most):
    error, inside, _ = judged(client, **options)
    assert error <= most
    assert 0.87 <= inside <= 0.93


def test_corrupt_trips_cost_little(client):
    error, inside, _ = judged(client, costs=porto().corrupted(np.random.default_rng(0)))
    assert error <= judged(client)[0] + 0.003
    assert 0.87 <= inside <= 0.93


def test_simulated_trips_bring_manhattans_routes_near_the_best(client):
    before, after = manhattan_regret(client, np.random.default_rng(0), obeys=True)
    assert after < 0.08 < 0.2 < before


def test_simulated_traces_of_monaco_are_matched(client):
    tracer = Tracer(graph := read_graph(public("maps/monaco.osm.pbf")), np.random.default_rng(0))
    truths = [tracer.line_of(route) for route in tracer.routes(client, 60)]
    lines = [tracer.line_of(client.match(graph, tracer.trace(truth))) for truth in truths]
    found, wrong = np.sum(list(map(overlap, truths, lines, strict=True)), 0) / sum(
        t.length for t in truths
    )
    assert found > 0.95
    assert wrong < 0.03
