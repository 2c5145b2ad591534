"""Points, streets, GeoJSON and maps on the command line.

In the town, a step is 0.001 degrees:

    4 --- High Street --- 5 --- 6        y = 2
    |                     |     |
    Mill Lane        Church St  Hill (bends out to x = 9)
    |                     |     |
    1 ---- Quay Road ---- 2 --- 3        y = 0
    x = 0                 4     8
"""

import json
import math
import uuid

import numpy as np
import openpyxl
import pytest
from matplotlib.image import imread

from qroute import Graph, InvalidRequest, Point, read_graph
from qroute_service import embedded, pictures
from qroute_service.point_text import parse_point, spelled_stop
from tests.cli.test_commands import EXAMPLE, as_json, as_rows, run
from tests.support.osm import STEP_METRES, node, osm_xml, restriction, way

CHURCH = "Church $x^$ St\x9b"
PLACES = {1: (0, 0), 2: (4, 0), 3: (8, 0), 4: (0, 2), 5: (4, 2), 6: (8, 2), 7: (9, 1)}
STREETS = {"Quay Road": [1, 2, 3], "High Street": [4, 5, 6], "Mill Lane": [1, 4]}
STREETS |= {CHURCH: [2, 5], "Hill": [3, 7, 6]}
TOWN = osm_xml(
    *(node(id_, *place) for id_, place in PLACES.items()),
    *(
        way(id_, nodes, f"highway=residential, name={name}")
        for id_, (name, nodes) in enumerate(STREETS.items(), 10)
    ),
    restriction(20, "w10", "n99", "w13", "restriction=no_left_turn"),
)
HOME, SHOP, FAR = "geo:-0.0001,0.001", "geo:0.0022,0.005", "geo:1,1"
TRIP = "--start", HOME, "--goal", SHOP
DIRECT, BY_MILL_LANE, BY_THE_HILL = 6, 8, 10 + 2 * math.sqrt(2)
"""The steps from home to the shop."""


@pytest.fixture
def write(tmp_path):
    def make(text, name="file.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return make


@pytest.fixture
def town(write):
    return write(TOWN, "town.osm")


@pytest.fixture
def stored(town, cluster, monkeypatch):
    monkeypatch.setenv("QROUTE_REDIS_URL", cluster.url)
    run("graphs", "put", town, "--name", name := uuid.uuid4().hex, "--weight", "metres")
    return name


def steps(*arguments):
    return pytest.approx(as_json("solve", *arguments)["totals"]["metres"] / STEP_METRES, abs=1e-4)


def as_geojson(*arguments, code=0):
    return json.loads(run(*arguments, "--geojson", code=code).stdout)


def in_steps(feature):
    return (np.array(feature["geometry"]["coordinates"]) * 1000).round(4).tolist()


def words(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def pixels(path, colour):
    """The rows and the columns that have it."""
    return np.nonzero(((imread(path)[..., :3] * 255).round() == list(bytes.fromhex(colour))).all(2))


@pytest.mark.parametrize(
    "text", ["geo:-1.5,7", "GEO:-1.5, +7.0", "geo:-1.5,7,120;crs=WGS84;u=35", "geo:-1.5,7?z=17"]
)
def test_spellings_of_a_point(text):
    assert parse_point(text) == Point(lat=-1.5, lon=7)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("geo:1,2;crs=epsg3857", "only wgs84"),
        ("geo:95,2", "swapped"),
        ("geo:43,73,7,42", "decimal degrees"),
        ("geo:43,73;7,42", "decimal degrees"),
        ("geo:0,0?q=Harbour", "geo:LAT,LON"),
        ("geo:nan,2", "geo:LAT,LON"),
        ("xy:1", "xy:X,Y"),
    ],
)
def test_a_bad_point_says_why(text, cause):
    with pytest.raises(InvalidRequest, match=cause):
        parse_point(text)


def test_a_point_prints_as_it_is_read():
    assert spelled_stop(Point(lat=1e-7, lon=-7)) == "geo:0.0000001,-7"
    assert parse_point(spelled_stop(point := Point(x=0.1 + 0.2, y=-1e20))) == point


def test_a_route_on_a_map_prints_totals_stops_and_streets(town):
    result = run("solve", town, *TRIP, "--via", 2, "--weight", "metres")
    lines = words(result)
    assert lines[0].startswith("667 m, 1 min ")
    assert lines[1] == f"from {HOME} (snapped 11 m)"
    assert lines[3].startswith("via 2; this leg: 334 m, ")
    assert lines[6].startswith(f"to {SHOP} (snapped 22 m); this leg: 334 m")
    streets = [(line.split(" m ")[0], line.split(" s ")[1]) for line in (lines[2], *lines[4:6])]
    assert streets == [("334", "Quay Road"), ("222", r"Church $x^$ St\x9b"), ("111", "High Street")]
    assert "positions on the globe" in result.stderr
    assert "Skipped 1 " in result.stderr


def test_nearest_says_which_point_won(town):
    goals = ["--goal", SHOP, "--goal", "geo:0.0023,0.001", "--goal", 6]
    last = words(run("nearest", town, "--start", HOME, *goals))[-1]
    assert last == "to geo:0.0023,0.001 (snapped 33 m)"


def test_points_go_wherever_nodes_do(town):
    assert steps(town, *TRIP) == DIRECT
    assert steps(town, *TRIP, "--via", "geo:0.001,0.009") == BY_THE_HILL
    assert steps(town, *TRIP, "--avoid-edge-at", "geo:0.001,0.004") == BY_MILL_LANE
    around = as_json("solve", town, "--start", 3, "--goal", 5, "--avoid-node", "geo:0,0.0041")
    assert around["nodes"] == [3, 6, 5]
    assert steps(town, *TRIP, "--avoid-edge", "geo:0,0.004", 5) == BY_MILL_LANE
    assert "goal geo:0.0022,0.005 is proven" in run("train", town, "--goal", SHOP).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["solve", "--start", "0.001, 0.002", "--goal", 1], "write geo:0.001,0.002"),
        (["solve", *TRIP, "--radius", 15], "past the radius of 15 m"),
        (["solve", "--start", "xy:1,2", "--goal", 1], "lies on the globe"),
        (["solve", *TRIP, "--json", "--geojson"], "not both"),
        (["matrix", *TRIP, "--geojson"], "a matrix has no shape"),
        (["snap", "--point", "1"], "is not a point"),
    ],
)
def test_bad_input(town, arguments, cause):
    assert cause in run(arguments[0], town, *arguments[1:], code=2).stderr


def test_a_graph_without_positions(write):
    odd = write('source,target\n"geo:1,2",b\n')
    route = as_json("solve", odd, "--directed", "--start", "geo:1,2", "--goal", "b")
    assert route["nodes"] == ["geo:1,2", "b"]
    assert "no positions" in run("solve", EXAMPLE, "--start", HOME, "--goal", 7, code=2).stderr
    error = as_geojson("solve", EXAMPLE, "--start", 0, "--goal", 7, code=2)
    assert "needs positions" in error["detail"]
    nodes = write("id,lat,lon\n3,1.5,2.5\n")
    assert as_rows("matrix", EXAMPLE, "--starts", nodes, "--goal", 7)[1] == ["3", "2"]
    points = write("lat,lon\n1.5,2.5\n")
    assert "no positions" in run("matrix", EXAMPLE, "--starts", points, "--goal", 7, code=2).stderr


def test_x_and_y_may_be_nodes_or_their_halves(write):
    letters = write("source,target\na,x\nx,y\n", "letters.csv")
    rows = as_rows("solve", letters, "--directed", "--pairs", write("a,y\nx,y\n"))
    assert [row[2] for row in rows[1:]] == ["2", "1"]
    grid = write("type octile\nheight 1\nwidth 3\nmap\n...\n", "a.map")
    assert as_rows("matrix", grid, "--starts", write("x,y\n0,0\n"), "--goal", "2,0")[1][1] == "2"
    # The nodes of a map of lines are tuples too.
    line = write('{"type": "LineString", "coordinates": [[1, 2], [3, 2]]}', "a.geojson")
    rows = as_rows("matrix", line, "--starts", write("X,Y\n1,2\n"), "--goal", "geo:2,3")
    assert rows[1][0] == "geo:2,1"


def test_geojson(town, write):
    direct = [[1, 0], [4, 0], [4, 2], [5, 2]]
    assert in_steps(as_geojson("solve", town, *TRIP)) == direct
    assert in_steps(as_geojson("nearest", town, *TRIP)) == direct
    first, second = as_geojson("alternatives", town, *TRIP, "-k", 2)["features"]
    assert in_steps(first) == direct
    assert in_steps(second) == [[1, 0], [0, 0], [0, 2], [4, 2], [5, 2]]

    pairs = write(f'start,goal\n"{HOME}","{SHOP}"\n"{FAR}",1\n')
    found, lost = as_geojson("solve", town, "--pairs", pairs, code=2)["features"]
    assert (in_steps(found), lost["geometry"]) == (direct, None)

    budget = ["--weight", "metres", "--budget", STEP_METRES / 2]
    reached = as_geojson("within", town, "--start", HOME, *budget)["features"]
    assert {edge["properties"]["name"] for edge in reached} == {"Quay Road"}
    xs = [x for edge in reached for x, _ in in_steps(edge)]
    assert (min(xs), max(xs)) == (0.5, 1.5)


def test_snap_answers_each_point_and_its_table_reads_back(town, write):
    header, home, far = as_rows("snap", town, "--point", HOME, "--point", FAR, code=2)
    assert (header, home[:2]) == (["given", "point", "distance", "error"], [HOME, "geo:0,0.001"])
    assert float(home[2]) == pytest.approx(STEP_METRES / 10)
    assert "past the radius" in far[3]
    assert in_steps(as_geojson("snap", town, "--point", SHOP)["features"][0]) == [5, 2]

    snapped = write(run("snap", town, "--point", HOME).stdout)
    matrix = run("matrix", town, "--starts", snapped, "--goal", SHOP, "--weight", "metres").stdout
    header, row = as_rows("matrix", town, "--starts", write(matrix), "--goal", SHOP)
    assert (header, row[0]) == (["start", SHOP], "geo:0,0.001")
    assert float(matrix.rsplit(",", 1)[1]) == pytest.approx(DIRECT * STEP_METRES)


@pytest.mark.parametrize(
    "text",
    [
        "id,name,lat,lon\n3,Home,-0.0001,0.001\n",
        "\ufeffLongitude;Latitude\r\n0,001;-0,0001\r\n",
        "Our stops\n\nLng (deg)\tGPS Lat\n0.001° E\t0.0001° S\n",
        "X,Y,fid\n0.001,-0.0001,1\n",
        "x,y,lat,long\n500000,4000,-0.0001,0.001\n",
        "to_lat,to_lon,from_lat,from_lon\n5,5,-0.0001,0.001\n",
        "# lat lon\n-0.0001 0.001\n",
        "geo:-0.0001,0.001;u=35  # home\n",
    ],
)
def test_lists_of_points(town, write, text):
    assert [row[0] for row in as_rows("matrix", town, "--starts", write(text), "--goal", 1)] == [
        "start",
        HOME,
    ]


def test_a_column_called_node_wins_over_coordinates(town, write):
    nodes = write("node,lat,lon\n3,-0.0001,0.001\n")
    assert as_rows("matrix", town, "--starts", nodes, "--goal", 1)[1][0] == "3"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("-0.0001,0.001\n", "header, such as lat,lon or lon,lat"),
        ("lat,lon,lat,lon\n0,0,0,0\n", "more than one pair"),
        ("lat,lon\n0,0\n0,\n", "line 3: 'lon' is empty"),
        ("lat,lon\n0,001,0,002\n", "line 2: the row has 4 cells"),
        ("lat,lon\n0.001 E,0\n", "decimal degrees"),
        ("x,y\n500000,4000\n", "outside -180 to 180"),
    ],
)
def test_a_doubtful_list_is_refused(town, write, text, cause):
    assert cause in run("snap", town, "--points", write(text), code=2).stderr


@pytest.mark.parametrize(
    "header",
    [
        "start_lat,start_lon,goal_lon,goal_lat",
        "Pickup Latitude,Pickup Longitude,Drop-off Longitude,Drop-off Latitude",
        "originLat,originLng,destinationLng,destinationLat",
        "fromlat,fromlon,tolon,tolat",
        "y1,x1,x2,y2",
    ],
)
def test_pairs_of_points(town, write, header):
    pairs = write(f"id,{header}\n1,-0.0001,0.001,0.005,0.0022\n")
    [row] = as_rows("solve", town, "--pairs", pairs)[1:]
    assert row[:2] == [HOME, SHOP]
    assert float(row[-1]) == pytest.approx(DIRECT * STEP_METRES)


def test_pairs_in_a_workbook_mixed_with_nodes_or_in_doubt(town, write, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Monday"], ["from", "to_lon", "to_lat"], [1, 0.005, 0.0022], [1, 1, 1]):
        book.active.append(row)
    book.save(path := tmp_path / "trips.xlsx")
    _, near, far = as_rows("solve", town, "--pairs", path, code=2)
    assert (near[:2], far[:3]) == (["1", SHOP], ["1", FAR, ""])
    unclear = write("shop_lat,shop_lon,home_lat,home_lon\n0,0,0,0\n")
    assert "start_lat and start_lon" in run("solve", town, "--pairs", unclear, code=2).stderr


def test_updates_by_point(stored, write):
    church = "geo:0.001,0.0041"
    run("update", stored, "--close-at", church, "--reason", "fair")
    assert steps(stored, *TRIP) == BY_MILL_LANE
    run("update", stored, "--close-at", church)
    assert "Still closed" in run("update", stored, "--reopen-at", church).stderr
    changes = write("action;Lon;Lat\nreopen;0,0041;0,001\n")
    run("update", stored, "--changes", changes, "--reason", "fair")
    run("update", stored, "--weight-at", church, 3 * STEP_METRES)
    assert steps(stored, *TRIP) == DIRECT + 1
    assert "radius" in run("update", stored, "--remove-at", church, "--radius", 5, code=2).stderr
    run("update", stored, "--remove-at", church, "--close-node", "geo:0.002,0")
    assert steps(stored, *TRIP) == BY_THE_HILL
    both = write("action,id,lat,lon\nclose,10,0,0\n")
    assert "not both" in run("update", stored, "--changes", both, code=2).stderr


def test_updates_of_turns(stored, write):
    said = run("update", stored, "--turn", 1, "geo:0.0001,0.004", 5, "inf").stderr
    assert "for the node 2" in said
    assert steps(stored, *TRIP) == BY_MILL_LANE
    rows = f"remove_turn,1,2,5,\nturn,1,2 -> 5,6,{STEP_METRES}\n"
    run("update", stored, "--changes", write(f"action,source,via,target,weight\n{rows}"))
    assert steps(stored, *TRIP) == DIRECT + 1
    run("update", stored, "--remove-turn", 1, "2 -> 5", 6, "--u-turn", STEP_METRES / 2)
    assert steps(stored, *TRIP) == DIRECT
    assert steps(stored, "--start", 1, "--via", 2, "--goal", 1) == 8.5


def test_a_graph_gains_positions_on_a_plane(stored, write, tmp_path):
    line = write("source,target,weight\na,b,10\nb,c,20\n")
    run("graphs", "put", line, "--undirected", "--name", stored)
    assert {"positions no", "turn rules no"} <= set(words(run("graphs", "show", stored)))
    places = write("action,node,x,y\nposition,a,0,0\nposition,b,100,0\n")
    run("update", stored, "--changes", places, "--position", "c", "xy:100,-50")
    run("update", stored, "--turn", "a", "b", "c", 4)
    assert {"positions yes", "turn rules yes"} <= set(words(run("graphs", "show", stored)))
    result = run("solve", stored, "--start", "xy:50,3", "--goal", "c", "--plot", tmp_path / "a.png")
    assert words(result) == ["cost 29", "from xy:50,3 (snapped 3)", "b -> c", "to c"]
    assert "cost 34 (4 for turns)" in run("solve", stored, "--start", "a", "--goal", "c").stdout


def test_a_job_prints_streets_or_geojson(stored):
    job = run("submit", stored, "--start", 1, "--goal", SHOP).stdout.strip()
    lines = words(run("result", job))
    assert (lines[1], lines[-1]) == ("from 1", "to geo:0.0022,0.005 (snapped 22 m)")
    assert in_steps(as_geojson("result", job))[0] == [0, 0]


def test_a_stored_map_is_drawn_with_alternatives_and_closures(stored, tmp_path):
    run("update", stored, "--close-at", "geo:0,0.006")
    run("alternatives", stored, *TRIP, "--plot", svg := tmp_path / "a.svg")
    for text in ("2: 890 m", "closed", "point given"):
        assert text in svg.read_text()
    run("solve", stored, *TRIP, "--plot", png := tmp_path / "a.png")
    assert len(pixels(png, "e6194b")[0]) > 5000
    assert len(pixels(png, "ff8c00")[0]) > 500


def test_a_map_names_the_streets_of_the_route_in_plain_text(town, tmp_path):
    graph = read_graph(town)
    with embedded() as client:
        route = client.solve(graph, parse_point(HOME), parse_point("geo:0.002,0.007"))
    pictures.save(figure := pictures.draw_map(graph, [route], ["$x^$"]), tmp_path / "a.png")
    names = {text.get_text().strip() for text in figure.axes[0].texts}
    assert names == {"100 m", "Quay Road", r"Church \$x^\$ St", "High Street"}


def test_a_map_keeps_its_proportions_in_the_north_and_across_the_date_line():
    places = {"a": (60, 179.99), "b": (60, -179.99), "c": (60.01, -179.99)}
    places |= {"y": (60, -1), "z": (60, 1)}
    positions = {name: Point(lat=lat, lon=lon) for name, (lat, lon) in places.items()}
    graph = Graph.from_edges([("a", "b"), ("b", "c"), ("y", "z")], positions=positions)
    with embedded() as client:
        route = client.solve(graph, Point(lat=60, lon=179.995), "c")
    [axes] = pictures.draw_map(graph, [route], ["title"]).axes
    [line] = (each for each in axes.lines if each.get_color() == "#e6194b")
    width, height = np.ptp(axes.transData.transform(line.get_xydata()), axis=0)
    assert width / height == pytest.approx(0.015 * 0.5 / 0.01, rel=0.01)
    assert height > axes.bbox.height / 2
    [streets] = (each for each in axes.lines if each.get_color() == "#b9bdc6")
    assert np.isnan(streets.get_xdata()).sum() == 2  # not the one on the far side
