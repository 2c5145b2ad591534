"""Points, turn rules, GeoJSON and map files through a real gateway."""

import contextlib
import io
import itertools
import json
import math
import os
import zipfile
from http.client import HTTPConnection

import httpx
import pytest
import shapely
from starlette.requests import Request

from qroute import Graph, Point
from qroute_service.http.accept import accept_of
from tests.http.test_gateway import INLINE, problem
from tests.support import osm
from tests.support.gateway import EDGES, PLACES, SQUARE, at
from tests.support.processes import QROUTE, wait_until

GEOJSON = {"Accept": "application/geo+json"}
EITHER = {"Accept": "application/geo+json, application/json;q=0.5"}

STREETS = osm.osm_xml(
    *(osm.node(id_, x, y) for id_, x, y in [(1, 0, 0), (2, 2, 0), (3, 2, 1), (4, 3, 0)]),
    osm.way(10, [1, 2], "highway=residential, name=Mill Lane"),
    osm.way(11, [2, 3], "highway=residential, name=Rue d'Été"),
    osm.way(12, [2, 4]),
    osm.restriction(20, "w10", "n2", "w11", "restriction=no_left_turn"),
    osm.restriction(21, "w12", "n2", "w11", "restriction:conditional=no_right_turn @ (Sa)"),
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("gateway")


@pytest.fixture(scope="module")
def gateway(cluster, scratch):
    return cluster.gateway(command=["env", "-C", scratch, f"TMPDIR={scratch}", *QROUTE])


def geojson(reply):
    assert reply.status_code == 200, reply.text
    assert reply.headers["content-type"] == "application/geo+json"
    assert reply.headers["vary"] == "Accept"
    return reply.json()


def lines(reply):
    collection = geojson(reply)
    assert collection["type"] == "FeatureCollection"
    return [each["geometry"] and each["geometry"]["coordinates"] for each in collection["features"]]


def upload(http, name, content, **form):
    return http.post("/v1/graphs", files={"file": (name, content)}, data=form)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_point_goes_wherever_a_node_does(ask):
    start, goal = at(25, -3), at(104, 50)
    route = ask("routes", start=start, goal=goal).json()
    assert (route["nodes"], route["cost"]) == (["b"], 12.5)
    assert route["snaps"] == [
        {"point": at(25, 0), "distance": 3},
        {"point": at(100, 50), "distance": 4},
    ]
    assert ask("routes", start="a", via=[at(0, 25)], goal="b").json()["cost"] == 20
    assert ask("routes", start="a", goal="c", avoid_edges=[goal]).json()["cost"] == 40
    assert ask("routes", start="a", goal="c", avoid_nodes=[at(99, 0)]).json()["cost"] == 40
    assert ask("nearest", start=start, goals=["d", goal]).json()["cost"] == 12.5
    assert ask("matrix", starts=[start], goals=[goal, "d"]).json()["costs"] == [[12.5, 22.5]]
    assert ask("batch", pairs=[[start, goal]]).json()["routes"][0]["cost"] == 12.5
    assert ask("within", start=start, budget=8).json()["costs"] == [2.5, 7.5]
    routes = ask("alternatives", start=start, goal=goal, k=2).json()["routes"]
    assert [route["cost"] for route in routes] == [12.5, 47.5]


def test_a_point_must_be_well_formed_and_within_the_radius(ask):
    near, far = ask("snap", points=[at(25, -3), at(25, -30)], radius=10).json()["snaps"]
    assert (near, far["code"]) == ({"point": at(25, 0), "distance": 3}, "unknown_node")
    assert problem(ask("routes", start=at(25, -30), goal="c", radius=10)) == (422, "unknown_node")
    for bad in ({"lat": 91, "lon": 0}, {"lat": 1}, at("1", 2), {"lat": 0, "lon": 0}):
        assert problem(ask("routes", start=bad, goal="c")) == (422, "invalid_request")


def test_updates_take_points_positions_and_turns(http, ask, square):
    def cost_after(**changes):
        http.patch(f"/v1/graphs/{square}", json=changes).raise_for_status()
        return ask("routes", start="a", goal="c").json()["cost"]

    assert cost_after(close=[at(50, 2)]) == 40
    assert cost_after(reopen=[at(60, 2)], weights=[[at(98, 50), 11]]) == 21
    assert cost_after(turns=[["a", "b", "c", 5]]) == 26
    assert http.get(f"/v1/graphs/{square}").json()["has_turns"]
    assert cost_after(turns=[["a", "b", "c", "Infinity"]], u_turn=3) == 40
    assert cost_after(remove_turns=[["a", "b", "c"]], positions=[["b", at(90, 5)]]) == 21
    assert geojson(ask("routes", GEOJSON, start="a", goal="b"))["geometry"]["coordinates"] == [
        [0, 0],
        [90, 5],
    ]
    too_far = http.patch(f"/v1/graphs/{square}", json={"close": [at(50, -20)], "radius": 5})
    assert too_far.status_code == 422


@pytest.mark.parametrize("padding", [0, 200_000], ids=["small", "large"])
def test_a_body_takes_positions_and_turns(http, padding):
    def post(path, body):
        return http.post(f"/v1/{path}", content=json.dumps(body) + " " * padding)

    body = SQUARE | {"turns": [["a", "b", "c", "Infinity"], ["a", "d", "c", 2]], "u_turn": 7}
    graph = Graph.from_edges(
        EDGES,
        positions={node: Point(x=x, y=y) for node, (x, y) in PLACES.items()},
        turns={("a", "b", "c"): math.inf, ("a", "d", "c"): 2},
        u_turn=7,
    )
    assert post("graphs", body).json() == {"hash": graph.hash}
    route = post("routes", {"graph": body, "start": at(-1, -1), "goal": "c"}).json()
    assert (route["cost"], route["turn_costs"]) == (42, [0, 2])
    for fault in (
        {"positions": [["z", at(0, 0)]]},
        {"positions": [["a", [0, 0]]]},
        {"turns": [["a", "c", "b", 1]]},
        {"u_turn": -1},
    ):
        assert problem(post("graphs", body | fault)) == (422, "invalid_graph")


def test_a_description_tells_of_positions_and_turns(http, square):
    plain = http.post("/v1/graphs", json=INLINE).json()["hash"]
    for graph, expected in ((square, (True, False)), (plain, (False, False))):
        info = http.get(f"/v1/graphs/{graph}").json()
        assert (info["has_positions"], info["has_turns"]) == expected


def test_each_answer_that_has_a_shape_comes_as_geojson(ask):
    start, goal, line = at(25, -3), at(104, 50), [[25, 0], [100, 0], [100, 50]]
    for reply in (
        ask("routes", GEOJSON, start=start, goal=goal),
        ask("nearest", GEOJSON, start=start, goals=[goal]),
    ):
        feature = geojson(reply)
        assert (feature["type"], feature["properties"]["cost"]) == ("Feature", 12.5)
        assert feature["geometry"] == {"type": "LineString", "coordinates": line}
    assert lines(ask("batch", GEOJSON, pairs=[[start, goal], ["a", "z"]])) == [line, None]
    assert lines(ask("alternatives", GEOJSON, start="a", goal="c", k=2)) == [
        [[0, 0], [100, 0], [100, 100]],
        [[0, 0], [0, 100], [100, 100]],
    ]
    assert lines(ask("snap", GEOJSON, points=[start])) == [[25, 0]]
    for graph in ({}, {"graph": SQUARE}):
        reached = shapely.MultiLineString(
            lines(ask("within", GEOJSON, start="a", budget=15, **graph))
        )
        assert reached.equals(shapely.LineString([[0, 75], [0, 0], [100, 0], [100, 50]]))


def test_a_route_with_no_positions_does_not_spoil_its_batch(ask):
    graph = SQUARE | {"positions": SQUARE["positions"][:2]}
    reply = ask("batch", GEOJSON, graph=graph, pairs=[["a", "b"], ["c", "d"]])
    assert lines(reply) == [[[0, 0], [100, 0]], None]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("", (False, True)),
        ("*/*", (False, True)),
        ("text/html", (False, True)),
        ("application/*", (False, True)),
        ("Application/Geo+JSON; charset=utf-8", (True, False)),
        ("*/*, application/geo+json", (True, True)),
        ("application/json, application/geo+json", (False, True)),
        ("application/geo+json, application/json", (True, True)),
        ("application/json;q=0.8, application/geo+json ; Q=0.9", (True, True)),
        ("application/geo+json;q=0.5, */*", (False, True)),
        ("application/geo+json;q=0", (False, True)),
        ("application/json;q=0, */*", (True, False)),
        ("application/geo+json;q=high,,;", (True, False)),
    ],
)
def test_the_accept_header_is_weighed(header, expected):
    request = Request({"type": "http", "headers": [(b"accept", header.encode())]})
    assert accept_of(request) == expected


def test_what_has_no_shape_is_refused_or_sent_as_json(ask):
    for path, fields, cause in (
        ("matrix", {"starts": ["a"], "goals": ["c"]}, "no shape"),
        ("routes", {"graph": INLINE, "start": 0, "goal": 7}, "positions"),
        ("batch", {"graph": INLINE, "pairs": [[0, 7]]}, "positions"),
        ("within", {"graph": INLINE, "start": 0, "budget": 1}, "positions"),
    ):
        refused, plain = ask(path, GEOJSON, **fields), ask(path, EITHER, **fields)
        assert problem(refused) == (406, "invalid_request")
        assert cause in refused.json()["detail"]
        assert (plain.status_code, plain.headers["content-type"]) == (200, "application/json")
        assert (plain.json(), plain.headers["vary"]) == (ask(path, **fields).json(), "Accept")


def test_errors_are_the_same_for_those_who_want_geojson(ask):
    for fields in ({"goal": "z"}, {"avoid_nodes": ["b", "d"]}, {"weight": "km"}, {"graph": "no"}):
        body = {"start": "a", "goal": "c"} | fields
        assert problem(ask("routes", GEOJSON, **body)) == problem(ask("routes", **body))


def test_a_jobs_result_comes_as_geojson(http, ask):
    def job(path, **fields):
        accepted = ask(f"{path}?wait=0", EITHER, **fields)
        assert accepted.status_code == 202
        return f"{accepted.headers['location']}?wait=50"

    within = job("within", start="b", budget=4)
    reached = shapely.MultiLineString(lines(http.get(within, headers=GEOJSON)))
    assert reached.equals(shapely.LineString([[60, 0], [100, 0], [100, 40]]))
    assert http.get(within).json()["result"]["nodes"] == ["b"]
    matrix = job("matrix", starts=[at(10, 0)], goals=["b"])
    assert problem(http.get(matrix, headers=GEOJSON)) == (406, "invalid_request")
    assert http.get(matrix, headers=EITHER).json()["result"]["costs"] == [[9]]
    failed = http.get(job("routes", start="a", goal="nowhere"), headers=GEOJSON)
    assert (failed.json()["error"]["code"], failed.headers["vary"]) == ("unknown_node", "Accept")


def test_vast_geojson_is_streamed(ask):
    reply = ask("snap", GEOJSON, points=[at(n / 256, -1) for n in range(15_000)])
    assert reply.headers["transfer-encoding"] == "chunked"
    assert list(itertools.chain(*lines(reply))) == pytest.approx(
        [value for n in range(15_000) for value in (n / 256, 0)]
    )


def test_a_map_is_uploaded_with_a_profile_and_its_notes_come_back(http, ask):
    def route(graph):
        start, goal = {"lat": 0, "lon": osm.STEP}, {"lat": osm.STEP, "lon": 2 * osm.STEP}
        return ask("routes", graph=graph["hash"], start=start, goal=goal, weight="metres").json()

    car = upload(http, "town.osm", STREETS).json()
    assert car["notes"] == ["skipped the conditional part of 1 turn restriction"]
    assert route(car)["cost"] == pytest.approx(4 * osm.STEP_METRES)  # it turns at the dead end
    walk = route(upload(http, "town.osm", STREETS, profile="foot").json())
    assert walk["cost"] == pytest.approx(2 * osm.STEP_METRES)
    assert [street["name"] for street in walk["streets"]] == ["Mill Lane", "Rue d'Été"]


def test_an_upload_reads_no_file_of_the_gateways(http, scratch, tmp_path):
    links = "link_id,from_node_id,to_node_id,directed,length\n1,1,2,true,5\n"
    nodes = "node_id,x_coord,y_coord\n1,0,0\n2,5,0\n"
    line = json.dumps({"type": "LineString", "coordinates": [[0, 0], [1, 1]]})
    for folder in (scratch, tmp_path):
        (folder / "node.csv").write_text(nodes)
    (own := tmp_path / "own.geojson").write_text(line)

    def has_positions(name, content):
        graph = upload(http, name, content).json()["hash"]
        return http.get(f"/v1/graphs/{graph}").json()["has_positions"]

    assert has_positions("gmns.zip", zipped({"link.csv": links, "node.csv": nodes}))
    assert has_positions("own.geojson", line)
    assert not has_positions("link.csv", links)
    assert not has_positions(str(tmp_path / "link.csv"), links)
    assert not has_positions("gmns.zip", zipped({f"{tmp_path}/link.csv": links, "README": ""}))
    assert problem(upload(http, "a.osm", STREETS, profile=str(own))) == (422, "invalid_request")
    pointer = (
        f'<OGRVRTDataSource><OGRVRTLayer name="own"><SrcDataSource>{own}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>"
    )
    for name, content in (
        *((f"a.{suffix}", pointer) for suffix in ("vrt", "gpkg", "shp", "geojson")),
        ("a.zip", zipped({f"own.{suffix}": pointer for suffix in ("shp", "shx", "dbf")})),
        (str(own), ""),
    ):
        assert problem(upload(http, name, content)) == (422, "invalid_graph")


def test_a_parser_that_is_killed_leaves_no_file(gateway, scratch):
    nodes = "".join(f'<node id="{n}" lat="0" lon="{n / 1e5}"/>' for n in range(1, 300_000))
    content = osm.osm_xml(nodes, osm.way(1, [1, 2]))
    request = httpx.Request("POST", gateway.url, files={"file": ("a.osm", content)})
    with contextlib.closing(HTTPConnection(request.url.netloc.decode())) as caller:
        caller.request("POST", "/v1/graphs", request.read(), dict(request.headers))
        wait_until(lambda: any("map.opl" in files for *_, files in os.walk(scratch)), 20)
    wait_until(lambda: not list(scratch.glob("qroute-*")), 10)
    gateway.wait_for("status=400")
