"""OSRM's API in this process: the limits on a response, its cancellation, and `duration`'s unit."""

import asyncio
import itertools
import json
import math
import threading
import tracemalloc

import numpy as np
import pytest

from qroute import AsyncClient, Graph, Point
from qroute_service.http import osrm
from qroute_service.http.osrm import budget, match, serving, table
from qroute_service.http.osrm.legs import Leg
from qroute_service.http.waits import Waits
from qroute_worker import Engine
from tests.support.clients import named

EDGE_COUNT, EDGE_DEGREES = 200, 0.001
EDGE_WEIGHTS = {"seconds": 10, "metres": 111, "euros": 0.001}
U_TURN_SECONDS = 20


def format_coordinates(offsets):
    """Each of `offsets` is a distance along the road, in edges."""
    return ";".join(f"{offset * EDGE_DEGREES:.6f},0" for offset in offsets)


def build_road():
    nodes = range(EDGE_COUNT + 1)
    return Graph.from_edges(
        [(*edge, EDGE_WEIGHTS) for edge in itertools.pairwise(nodes)],
        directed=False,
        positions={node: Point(lon=node * EDGE_DEGREES, lat=0) for node in nodes},
        u_turn={"seconds": U_TURN_SECONDS},
    )


class Gateway:
    def __init__(self, runner, client):
        self._runner, self._client = runner, client

    def send_request(self, url, on_message, is_disconnected=None):
        """Call `on_message` with each ASGI message. `is_disconnected` is a `threading.Event`."""
        path, _, query = url.encode().partition(b"?")
        scope = {"type": "http", "raw_path": path, "query_string": query, "headers": []}
        scope["client"] = None

        async def receive():
            while not (is_disconnected and is_disconnected.is_set()):
                await asyncio.sleep(0.001)
            return {"type": "http.disconnect"}

        async def send(message):
            on_message(message)

        self._runner.run(osrm.serve(self._client, Waits(), scope, receive, send))

    def get_json(self, url):
        self.send_request(url, (messages := []).append)
        body = b"".join(message.get("body", b"") for message in messages)
        assert int(dict(messages[0]["headers"])[b"content-length"]) == len(body)
        return json.loads(body)


@pytest.fixture(scope="module")
def local_gateway(cluster):
    with asyncio.Runner() as runner:
        client = AsyncClient(cluster.url, engine=Engine())
        yield Gateway(runner, client)
        runner.run(client.close())


@pytest.fixture(scope="module")
def road(cluster):
    return named(cluster.client(), build_road())


@pytest.mark.parametrize("default_weight", EDGE_WEIGHTS)
def test_duration_is_in_seconds_whichever_weight_is_minimized(
    local_gateway, cluster, default_weight
):
    name = named(cluster.client(), build_road().with_default(default_weight))
    edge_weight, stops = EDGE_WEIGHTS[default_weight], format_coordinates([0.5, 3.5, 1.5])
    turn_weight = U_TURN_SECONDS * (default_weight == "seconds")
    for service, field in (("route", "routes"), ("match", "matchings")):
        [route] = local_gateway.get_json(f"/{service}/v1/{name}/{stops}?annotations=true")[field]
        assert route["weight_name"] == default_weight
        assert route["duration"] == pytest.approx(50 + U_TURN_SECONDS)
        assert route["weight"] == pytest.approx(5 * edge_weight + turn_weight)
        assert [leg["duration"] for leg in route["legs"]] == [30, 20 + U_TURN_SECONDS]
        annotation = route["legs"][0]["annotation"]
        assert annotation["duration"] == [5, 10, 10, 5]
        assert annotation["speed"] == [11.1] * 4
        assert annotation["weight"] == pytest.approx(edge_weight * np.array([0.5, 1, 1, 0.5]))
    response = local_gateway.get_json(f"/table/v1/{name}/{stops}?annotations=duration,distance")
    assert (response["durations"][0], response["distances"][0]) == ([0, 30, 10], [0, 333, 111])


def test_duration_is_null_if_seconds_bars_the_minimized_route(local_gateway, cluster):
    name = named(cluster.client(), build_road().with_default("metres"))
    cluster.client().update(name, weights={(1, 2): {"seconds": math.inf}})
    stops = format_coordinates([0.5, 2.5])
    [route] = local_gateway.get_json(f"/route/v1/{name}/{stops}?annotations=true")["routes"]
    assert (route["duration"], route["weight"]) == (None, 222)
    assert route["legs"][0]["annotation"]["duration"] == [5, None, 5]
    assert local_gateway.get_json(f"/table/v1/{name}/{stops}")["durations"][0] == [0, None]


@pytest.mark.parametrize("geometries", ["polyline", "polyline6", "geojson"])
def test_the_geometry_of_several_legs_equals_that_of_one(local_gateway, road, geometries):
    def get_geometry(offsets):
        url = (
            f"/route/v1/{road}/{format_coordinates(offsets)}?overview=full&geometries={geometries}"
        )
        return local_gateway.get_json(url)["routes"][0]["geometry"]

    assert get_geometry([0, 3, 4, 9]) == get_geometry([0, 9])


@pytest.mark.parametrize(
    "options", ["annotations=nodes", "overview=full", "overview=by_legs&geometries=geojson"]
)
def test_a_route_past_the_byte_limit_is_refused(local_gateway, road, monkeypatch, options):
    monkeypatch.setattr(budget, "MAX_ROUTE_BYTES", 10_000)
    url = f"/route/v1/{road}/{format_coordinates([0, EDGE_COUNT] * 20)}?continue_straight=false"
    assert local_gateway.get_json(url)["routes"][0]["duration"] == 39 * 10 * EDGE_COUNT
    response = local_gateway.get_json(f"{url}&{options}")
    assert response["code"] == "TooBig"
    assert "limit of 10,000 bytes" in response["message"]


@pytest.mark.parametrize("timestamps", ["", ";".join(str(index // 2 * 999) for index in range(20))])
def test_a_match_past_the_point_limit_is_refused(local_gateway, road, monkeypatch, timestamps):
    monkeypatch.setattr(match, "MAX_FIX_POINT_PAIRS", 20_000)
    url = f"/match/v1/{road}/{format_coordinates([0.5, EDGE_COUNT - 0.5] * 10)}"
    response = local_gateway.get_json(url + (timestamps and f"?timestamps={timestamps}"))
    assert response["code"] == "TooBig"
    assert "limit of 1,000 points for a trace of 20 fixes" in response["message"]


def test_a_table_in_blocks_and_chunks_has_the_right_cells(local_gateway, road, monkeypatch):
    monkeypatch.setattr(table, "CELLS_PER_QUERY", 3000)
    monkeypatch.setattr(table, "LARGE_CELLS", 700)
    monkeypatch.setattr(serving, "MAX_BUFFERED_BYTES", 1000)
    offsets = np.random.default_rng(0).permutation(100) + 0.5
    url = f"/table/v1/{road}/{format_coordinates(offsets)}?annotations=duration,distance"
    response, edge_counts = local_gateway.get_json(url), np.abs(offsets[:, None] - offsets)
    np.testing.assert_allclose(response["durations"], 10 * edge_counts, atol=0.051)
    np.testing.assert_allclose(response["distances"], 111 * edge_counts, atol=0.051)
    for side in ("sources", "destinations"):
        longitudes = [waypoint["location"][0] for waypoint in response[side]]
        np.testing.assert_allclose(longitudes, offsets * EDGE_DEGREES)


def test_the_body_of_a_large_table_is_never_held_whole(local_gateway, road, monkeypatch):
    monkeypatch.setattr(serving, "MAX_BUFFERED_BYTES", 1000)
    indices, sizes = ";".join("01" * 1000), []
    url = f"/table/v1/{road}/{format_coordinates([0, 99])}?sources={indices}&destinations={indices}"
    local_gateway.send_request(url, lambda _: None)  # The client now caches the matrix.
    tracemalloc.start()
    try:
        local_gateway.send_request(url, lambda message: sizes.append(len(message.get("body", ""))))
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(sizes) > 20_000_000 > 3 * peak_bytes


def test_a_scale_factor_that_overflows_is_refused(local_gateway, road):
    url = f"/table/v1/{road}/{format_coordinates([0, 9])}?scale_factor=1e308"
    assert "scale_factor=1e+308" in local_gateway.get_json(url)["message"]


def test_encoding_stops_when_the_client_disconnects(local_gateway, road, monkeypatch):
    is_disconnected, is_request_done, is_encoding_done = (threading.Event() for _ in range(3))
    build_leg, measure_body, legs = Leg.of, serving._measure_body, []

    def build_leg_and_disconnect(route, **options):
        is_disconnected.set()
        assert is_request_done.wait(60)
        legs.append(build_leg(route, **options))
        return legs[-1]

    def measure_body_and_notify(*arguments):
        try:
            return measure_body(*arguments)
        finally:
            is_encoding_done.set()

    monkeypatch.setattr(Leg, "of", build_leg_and_disconnect)
    monkeypatch.setattr(serving, "_measure_body", measure_body_and_notify)
    url, messages = f"/route/v1/{road}/{format_coordinates(range(50))}", []
    local_gateway.send_request(url, messages.append, is_disconnected)
    is_request_done.set()
    assert is_encoding_done.wait(60)
    assert (len(legs), messages) == (1, [])
