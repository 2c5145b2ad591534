"""Files of trips, and the commands that read them."""

import gzip
import uuid
from datetime import datetime, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest
from matplotlib.image import imread

from qroute import Client, Graph, InvalidRequest, Point, Trip, read_graph
from qroute_service import batches
from qroute_service.trip_files import Options, read_trips
from tests.cli.test_commands import as_json, as_rows, run
from tests.support.public_data import ROOT

HARBOUR = ROOT / "examples/harbour.osm"
STREETS = read_graph(HARBOUR)
LINE = Graph.from_edges([(1, 2, 10, 71), (2, 3, 10, 72)], directed=True)
WORDS = Graph.from_edges([("Old Quay", "St. Paul, North", 1), ("a", "b", 1)], directed=True)
GRID = Graph.from_grid([[1, 1]])
MORNING = datetime(2027, 7, 13, 8, 15)
EPOCH = 1815462900  # that morning in Lisbon, an hour ahead of UTC
LISBON = {"timezone": "Europe/Lisbon"}

# A goes along Quay Road, up Church Street and east. B goes west along High Street.
FIXES = """trip_id,time,lat,lon
A,2027-07-13 08:16:45,43.73305,7.4260
B,2027-07-13 09:00:00,43.73305,7.4285
A,2027-07-13 08:15:00,43.72995,7.4205
A,2027-07-13 08:15:10,,
B,2027-07-13 09:01:20,43.73305,7.4210
A,2027-07-13 08:16:00,43.7315,7.42405
A,soon,43.7315,7.42405
"""
GPX = """<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><name>Van</name>
<trkseg><trkpt lat="43.73" lon="7.421"><time>2027-07-13T07:15:00Z</time></trkpt>
<trkpt lat="43.73" lon="7.423"><time>2027-07-13T07:15:30.5Z</time></trkpt></trkseg>
<trkseg><trkpt lat="93" lon="7.42"/></trkseg></trk></gpx>"""


@pytest.fixture
def write(tmp_path):
    def make(text):
        (tmp_path / "file.csv").write_text(text)
        return tmp_path / "file.csv"

    return make


@pytest.fixture
def read(write):
    return lambda text, graph=LINE, **options: read_trips(write(text), graph, Options(**options))


@pytest.fixture
def town(cluster, monkeypatch):
    monkeypatch.setenv("QROUTE_REDIS_URL", cluster.url)
    cluster.client().put_graph(STREETS, name := uuid.uuid4().hex)
    return name


def learned(name):
    return as_json("graphs", "show", name)["trips"]


@pytest.mark.parametrize(
    ("graph", "cell", "nodes"),
    [
        *((LINE, c, [1, 2, 3]) for c in ("1 2  3", "1, 2,3", "1;2;3;", "1|2|3", "1 -> 2 -> 3")),
        *((LINE, c, [1, 2, 3]) for c in ("[1, 2, 3]", "[1 2 3]", "{1,2,3}", "['1', '2', '3']")),
        (LINE, "[np.int64(1), np.int64(2)]", [1, 2]),
        (WORDS, "Old Quay -> St. Paul, North", ["Old Quay", "St. Paul, North"]),
        (WORDS, "['Old Quay', 'St. Paul, North']", ["Old Quay", "St. Paul, North"]),
        (WORDS, '[""a"", ""b""]', ["a", "b"]),
        *((GRID, c, [(0, 0), (1, 0)]) for c in ("0,0 1,0", "0,0 -> 1,0", "[(0, 0), (1, 0)]")),
    ],
)
def test_a_way_is_read_however_it_is_divided(read, graph, cell, nodes):
    assert read(f'path,cost\n"{cell}",5\n', graph).entries[0].trip == Trip(nodes=nodes, cost=5)


@pytest.mark.parametrize(
    ("headings", "cells", "options", "at"),
    [
        ("Duration (min)", "1,5", {}, None),
        ("travel_time", "0:01:30", {}, None),
        ("time", "1 min 30 s", {}, None),
        ("cost;seconds", "7;90", {"cost_column": "seconds"}, None),
        ("seconds;time", "90;2027-07-13T08:15", {}, MORNING),
        ("seconds;date;time", "90;7/13/2027;8:15 AM", {}, MORNING),
        ("seconds;departure", "90;13 Jul 2027 08:15", {}, MORNING),
        ("seconds;start_time", "90;46581,34375", {}, MORNING),
        ("seconds;start", "90;01/02/2027 08:15", {"day_first": True}, datetime(2027, 2, 1, 8, 15)),
        ("seconds;start_time", "90;2027-07-13T07:15Z", {}, None),
        ("seconds;start_time_utc", "90;2027-07-13 07:15", {}, None),
        ("seconds;start_time", "90;2027-07-13T09:15+02:00", LISBON, MORNING),
        ("start;end", f"{EPOCH};{EPOCH + 90}", {}, None),
        ("start;end", f"{EPOCH}000;{EPOCH + 90}000", LISBON, MORNING),
        ("start;end", "23:59:00;00:00:30", {}, None),
        (
            "start;end",
            "2027-03-28 00:59;2027-03-28 02:00:30",  # the clocks go forward
            LISBON,
            datetime(2027, 3, 28, 0, 59),
        ),
    ],
)
def test_costs_are_seconds_and_hours_are_local(read, headings, cells, options, at):
    found = read(f"route;{headings}\n71 72;{cells}\n", **options)
    assert found.entries[0].trip == Trip(edges=[71, 72], cost=90, at=at)
    assert bool(found.notes) == (at is None and "start" in headings)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("a,b\n1 2,5\n", "--nodes-column"),
        ("nodes,fare\n1 2,5\n", "--cost-column"),
        ("nodes,start,end\n1 2,1,2\n", "--cost-column"),
        ("nodes,cost,duration\n1 2,5,60\n", "'cost'.*'duration'.*--cost-column"),
        ("nodes,cost,start\n1 2,5,01/02/2027 08:15\n", "--day-first"),
        ("lat,lon\n43,7\n", "--time-column"),
        ("taxi,time,lat,lon\nA,0,43,7\nB,9,43,7\n", "--trip-column"),
        ("nodes,cost\n", "no trips"),
        ('<!DOCTYPE gpx [<!ENTITY a "b">]><gpx/>', "entities"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_remedy(read, text, remedy):
    with pytest.raises(InvalidRequest, match=remedy):
        read(text, STREETS)


@pytest.mark.parametrize("above", ["nodes", "node ids", "# monday\npath", "Route\nnodes"])
@pytest.mark.parametrize("mark", [" ", ",", ", ", ";", "|", " -> "])
def test_a_lone_column_of_nodes_is_read(read, above, mark):
    found = read(f"{above}\n{mark.join('123')}\n{mark.join('21')}\n", needs_costs=False)
    assert [list(entry.trip.nodes) for entry in found.entries] == [[1, 2, 3], [2, 1]]


def test_workbooks_parquet_and_archives_are_read(tmp_path):
    row = {"nodes": "1 2", "start": MORNING, "duration": timedelta(seconds=90)}
    book = openpyxl.Workbook()
    for cells in (["March"], [*row], [*row.values()]):
        book.active.append(cells)
    book.save(tmp_path / "trips.xlsx")
    pyarrow.parquet.write_table(pa.Table.from_pylist([row]), tmp_path / "trips.parquet")
    text = f"nodes\tstart\tduration\n1 2\t{MORNING}\t90\n"
    (tmp_path / "trips.tsv.gz").write_bytes(gzip.compress(text.encode()))
    for path in tmp_path.iterdir():
        [entry] = read_trips(path, LINE, Options()).entries
        assert entry.trip == Trip(nodes=[1, 2], cost=90, at=MORNING), path.name


def test_fixes_are_gathered_and_ordered(read):
    found = read(FIXES, STREETS)
    first, second = found.entries
    assert [point.lon for point in first.trip.points] == [7.4205, 7.42405, 7.426]
    assert (first.name, first.trip.cost, first.trip.at, second.trip.cost) == ("A", 105, MORNING, 80)
    assert [fix.line for fix in found.skipped] == [5, 8]
    shared = "vehicle,trip,t,lat,lon\n"
    shared += "".join(f"{van},1,{t},43,7\n" for van in "xy" for t in (0, 5))
    assert [entry.name for entry in read(shared, STREETS).entries] == ["x/1", "y/1"]


def test_each_segment_of_a_track_is_a_trip(read):
    good, bad = read(GPX, STREETS, **LISBON).entries
    points = [Point(lat=43.73, lon=lon) for lon in (7.421, 7.423)]
    assert list(good.trip.points) == points
    assert (good.name, good.trip.cost, good.trip.at) == ("Van/1", 30.5, MORNING)
    assert (bad.line, bad.fault) == (4, "it has fewer than two good fixes")


def test_learn_reports_what_it_left_out(town, write, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_TRIPS", 20)
    rows = ["1 2,90"] * 30 + [f"1 {node},5" for node in range(50, 70)] + ["1 2,", "1,2,5"]
    path = write("\n".join(["nodes,seconds", *rows]))
    done = run("learn", town, path, "--request-id", "a", "--plot", tmp_path / "error.png")
    assert "Learned from 30 of 52 trips" in done.stdout
    assert "file.csv line 32: the graph has no node 50\n    and 19 more like it" in done.stdout
    assert "--default-weight learned" in done.stderr
    assert imread(tmp_path / "error.png").size

    report = as_json("learn", town, path, "--request-id", "a")
    assert [each["line"] for each in report["rejected"]] == list(range(32, 54))
    given = as_json("solve", town, "--start", 1, "--goal", 2)["cost"]
    assert report["error_before"] == pytest.approx(1 - given / 90)
    assert learned(town) == 30
    assert "no trip could be used" in run("learn", town, write("nodes,cost\n1 2,x"), code=2).stderr
    assert "graphs put" in run("learn", HARBOUR, path, code=2).stderr


def test_an_interrupted_command_says_how_to_finish(town, write, monkeypatch):
    def ask_then_stop(*arguments, **options):
        answer = ask(*arguments, **options)
        if arguments[2].request_id.endswith("/1"):
            raise KeyboardInterrupt
        return answer

    monkeypatch.setattr(batches, "BATCH_TRIPS", 2)
    path, ask = write("nodes,cost\n" + "1 2,90\n" * 7), Client.ask
    with monkeypatch.context() as patch:
        patch.setattr(Client, "ask", ask_then_stop)
        advice = run("learn", town, path, code=130).stderr
    assert learned(town) == 4
    assert "repeat the command" in advice
    assert "not counted again: 4 trips" in run("learn", town, path).stdout
    assert learned(town) == 7


def test_what_is_learned_is_forecast_routed_by_and_dropped(town, write):
    assert "qroute learn" in run("forecast", town, "--start", 1, "--goal", 2, code=2).stderr
    job = run("learn", town, write("nodes,cost\n" + "1 2,90\n" * 20), "--no-wait").stdout.strip()
    assert "Learned from 20 of 20" in run("result", job).stdout
    header, good, bad = as_rows("forecast", town, write("trip,nodes\n=A,1 2\nB,1 9\n"), code=2)
    assert header == ["trip", "cost", "low", "high", "error"]
    assert (good[0], float(good[1])) == ("'=A", pytest.approx(90, rel=0.03))
    assert bad == ["B", "", "", "", "the graph has no node 9"]
    ends = "--start", 1, "--goal", 2
    [forecast] = as_json("forecast", town, *ends, "--at", "2027-07-13 08:15")["forecasts"]
    assert forecast["cost"] == float(good[1])
    assert run("result", run("forecast", town, *ends, "--no-wait").stdout.strip()).stdout.count(
        good[1]
    )

    run("update", town, "--default-weight", "learned")
    assert as_json("solve", town, *ends)["cost"] == pytest.approx(90, rel=0.03)
    run("update", town, "--forget")
    assert learned(town) == 0
    solved = run("solve", town, "--pairs", write("start,goal\n1,6\n3,4\n")).stdout
    assert as_json("learn", town, write(solved))["error_before"] == pytest.approx(0, abs=1e-9)
    run("graphs", "put", HARBOUR, "--name", town, "--no-keep-learned")
    assert learned(town) == 0


def test_match_needs_no_redis(write, tmp_path):
    routes = as_json("match", HARBOUR, write(FIXES), "--plot", tmp_path / "map.png")["routes"]
    assert [(each["trip"], each["nodes"]) for each in routes] == [("A", [2, 5]), ("B", [5])]
    assert imread(tmp_path / "map.png").size
    assert "Quay Road" in run("match", HARBOUR, write("lat,lon\n43.73,7.421\n43.73,7.423")).stdout
    assert '"geometry": null' in run("match", HARBOUR, write(GPX), "--geojson", code=2).stdout
