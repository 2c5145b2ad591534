"""OSRM's API, beside the replies of a real `osrm-routed` and as its clients call it."""

import json
import math
import socket
from urllib.parse import quote

import pytest

from qroute import Graph, Point, read_graph
from tests.support.gateway import connect
from tests.support.public_data import ROOT

RECORDED = json.loads((ROOT / "tests/fixtures/osrm-town.json").read_text())
HOME, SCHOOL, PARK = (4.002, 52.0001), (4.006, 52.0021), (4.001, 52.0021)
PAIR = "4.002,52.0001;4.006,52.0021"
BY_THE_PROFILE = {"duration", "durations", "weight", "speed", "weight_name", "datasource_names"}
ITS_OWN = {"message", "hint", "confidence", "nodes"}


@pytest.fixture(scope="module", autouse=True)
def town(cluster):
    graph = read_graph(ROOT / "examples/town.osm")
    cluster.client().put_graph(graph, "town")
    return graph


def assert_alike(ours, theirs, exactly=True):
    """The same shape and, but for times and a few fields, nearly the same values."""
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys() - {"alternatives_count"}
        for name in ours:
            assert_alike(ours[name], theirs[name], exactly and name not in BY_THE_PROFILE | ITS_OWN)
    elif isinstance(theirs, list):
        for both in zip(ours, theirs, strict=True):
            assert_alike(*both, exactly)
    elif isinstance(theirs, str):
        assert ours == theirs if exactly else isinstance(ours, str)
    else:
        assert isinstance(ours, int | float)
        is_degrees = 3.99 < theirs < 4.01 or 51.99 < theirs < 52.01
        near = pytest.approx(theirs, abs=2e-6 if is_degrees else 0.01 + 0.005 * theirs)
        assert ours == near or not exactly


@pytest.mark.parametrize("path", RECORDED)
def test_a_reply_is_like_osrms(http, path):
    reply, (status, recorded) = http.get(path), RECORDED[path]
    assert reply.status_code == status, reply.text
    assert_alike(reply.json(), recorded)


@pytest.mark.parametrize(
    "asked",
    [
        "route?steps=true",
        "route?bearings=90,20;",
        "route?approaches=curb;curb",
        "route?exclude=toll",
        "route?snapping=any",
        "route?waypoints=0",
        "table?fallback_speed=5",
        "match?tidy=true",
        "nearest?number=2",
    ],
)
def test_an_option_that_is_not_followed_is_refused(http, asked):
    service, option = asked.split("?")
    reply = http.get(f"/{service}/v1/town/{PAIR}?{option}")
    assert (reply.status_code, reply.json()["code"]) == (400, "InvalidOptions")
    assert f"does not support {option.partition('=')[0]}" in reply.json()["message"]


@pytest.mark.parametrize(
    ("path", "code", "words"),
    [
        (f"/route/v1/nowhere/{PAIR}", "InvalidValue", "no graph is named 'nowhere'"),
        (f"/trip/v1/town/{PAIR}", "InvalidService", "'trip'"),
        (f"/route/v1/town/{PAIR}.flatbuffers", "InvalidOptions", "flatbuffers"),
        ("/route/v1/town/4,52;1e999,52", "InvalidValue", "lon"),
        ("/route/v1/town/4,52;nan,52", "InvalidQuery", "longitude,latitude"),
        ("/route/v1/town/polyline(sgk|H)", "InvalidQuery", "malformed"),
        (f"/route/v1/town/{PAIR}?radiuses=nan;-1", "InvalidQuery", "radiuses"),
        ("/route/v1/town/" + ";".join([PAIR] * 52), "TooBig", "continue_straight=false"),
        ("/table/v1/town/" + ";".join(["4,52"] * 5001), "TooBig", "QROUTE_MAX_MATRIX_CELLS"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named(http, path, code, words):
    reply = http.get(path)
    assert (reply.status_code, reply.json()["code"]) == (400, code)
    assert words in reply.json()["message"]


def test_routingpy_gets_routes_and_tables(gateway, cluster, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    router, stops = pytest.importorskip("routingpy").OSRM(gateway.url), [HOME, SCHOOL, PARK]
    points = [Point(lon=lon, lat=lat) for lon, lat in stops]
    expected = cluster.client().solve("town", *points[:2])
    line = [(round(x, 5), round(y, 5)) for x, y in expected.geojson()["geometry"]["coordinates"]]
    for geometries in ("polyline", "polyline6"):
        route = router.directions(stops[:2], "town", overview="full", geometries=geometries)
        assert (route.duration, route.geometry) == (int(expected.cost), line)
    assert router.directions(stops, "town", [50] * 3, alternatives=True, annotations=True)[0].raw
    table = router.matrix(stops, "town", sources=[0, 2], destinations=[1, 0])
    assert table.durations[0] == [round(expected.cost, 1), 0]
    assert table.distances[0] == [round(expected.totals["metres"], 1), 0]


def as_vroom(gateway, service, stops):
    """It writes its own request, and takes all between the outer braces for JSON."""
    options = {
        "table": "annotations=duration,distance",
        "route": "alternatives=false&steps=false&overview=full&continue_straight=false",
    }
    places = ";".join(f"{lon:f},{lat:f}" for lon, lat in stops)
    radiuses = ";".join(["35000"] * len(stops))
    path = f"/{service}/v1/town/{places}?{options[service]}&radiuses={radiuses}"
    head = f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAccept: */*\r\nConnection: close\r\n\r\n"
    with socket.create_connection(("127.0.0.1", int(gateway.url.rpartition(":")[2]))) as link:
        link.sendall(head.encode())
        text = link.makefile("rb").read()
    return json.loads(text[text.index(b"{") : text.rindex(b"}") + 1])


def test_vrooms_legs_cost_what_its_table_of_1000_points_says(gateway):
    stops = [(4.0001 + 7e-6 * (at * 389 % 1000), 52 + 0.002 * (at // 3 % 2)) for at in range(1000)]
    table, route = as_vroom(gateway, "table", stops), as_vroom(gateway, "route", stops[:150])
    assert len(table["sources"]) == len(table["distances"][-1]) == 1000
    legs = route["routes"][0]["legs"]
    for name in ("duration", "distance"):
        cells = [table[f"{name}s"][at][at + 1] for at in range(149)]
        assert [leg[name] for leg in legs] == pytest.approx(cells, abs=0.11)


@pytest.mark.parametrize("service", ["table", "route"])
def test_vroom_is_told_which_stop_is_too_far(gateway, service):
    reply = as_vroom(gateway, service, [HOME, SCHOOL, (5, 53), PARK])
    assert reply["code"] == "NoSegment"
    assert reply["message"].startswith("Could not find a matching segment for coordinate 2:")


def test_the_next_reply_follows_an_update_and_what_is_learned(http, cluster, town):
    client, name = cluster.client(), "a town/that moves"
    client.put_graph(town, name)

    def asked():
        route, table = (
            http.get(f"/{service}/v1/{quote(name, '')}/{PAIR}").json()
            for service in ("route", "table")
        )
        assert table["durations"][0][1] == route.get("routes", [{}])[0].get("duration")
        return route

    before = asked()["routes"][0]
    driven = client.solve(name, *(Point(lon=x, lat=y) for x, y in (HOME, SCHOOL)))
    client.learn(name, [driven.to_trip(cost=2 * driven.cost)] * 20)
    client.update(name, default_weight="learned")
    after = asked()["routes"][0]
    assert (after["weight_name"], after["distance"]) == ("learned", before["distance"])
    assert after["duration"] > 1.5 * before["duration"]
    client.update(name, close=[(2, 3), (2, 5)])
    assert asked()["code"] == "NoRoute"


def test_going_straight_on_is_refused_where_the_route_turns_round(http, cluster):
    places = {node: Point(lon=node / 100, lat=0) for node in range(3)}
    graph = Graph.from_edges([(0, 1, 0.001), (1, 2, 0.002)], directed=False, positions=places)
    cluster.client().put_graph(graph, "lane")
    path = "/route/v1/lane/0.002,0;0.004,0;0.005,0;{},0?continue_straight=true"
    [route] = http.get(path.format(0.02)).json()["routes"]
    assert route["duration"] == pytest.approx(0.0028)  # hours, say, which tenths would lose
    assert route["distance"] == pytest.approx(6_371_008.8 * math.radians(0.018), abs=0.1)
    assert "turns round" in http.get(path.format(0.001)).json()["message"]


@pytest.fixture(scope="module")
def guarded(cluster):
    """It has a token, and no room for a graph, so that its queries go to the worker."""
    gateway = cluster.gateway(token="sesame", client_cache_bytes=1)
    with connect(gateway) as client:
        yield client
    gateway.end()


@pytest.mark.parametrize("service", ["route", "table", "nearest", "match"])
def test_the_guards_hold(http, guarded, service):
    path = f"/{service}/v1/town/{PAIR}"
    for headers in ({"Host": "maps.example"}, {"Origin": "http://maps.example"}):
        assert http.get(path, headers=headers).status_code == 403
    assert guarded.get(path).status_code == 401


def test_a_worker_gives_the_same_replies(http, guarded):
    for path in RECORDED:
        reply = guarded.get(path, headers={"Authorization": "Bearer sesame"})
        assert reply.json() == http.get(path).json(), path
