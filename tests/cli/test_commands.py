import csv
import json
import os
import pty
import select
import subprocess
import sys
import uuid
from xml.etree import ElementTree

import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from qroute import read_graph
from qroute_service.cli import app
from qroute_service.cli.contents import COMMANDS
from tests.support.gateway import connect
from tests.support.oracle import EIGHT
from tests.support.processes import QROUTE, environment, free_port
from tests.support.public_data import ROOT

EXAMPLE = ROOT / "examples/eight-nodes.csv"
TOWNS = """<graphml><key id="n" for="node" attr.name="label"/><graph edgedefault="directed">
<node id="n1"><data key="n">Bern</data></node><node id="n2"><data key="n">Newport</data></node>
<node id="n3"><data key="n">Newport</data></node>
<node id="n4"><data key="n">$x^$ &lt;b</data></node>
<edge source="n1" target="n2"/><edge source="n2" target="n4"/></graph></graphml>"""


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def as_json(*arguments, code=0):
    return json.loads(run(*arguments, "--json", code=code).stdout)


def as_rows(*arguments, code=0):
    return list(csv.reader(run(*arguments, code=code).stdout.splitlines()))


@pytest.fixture
def write(tmp_path):
    def make(text, name="file.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return make


@pytest.fixture
def city(cluster, monkeypatch):
    """The name of the example, stored in the Redis that the commands use."""
    monkeypatch.setenv("QROUTE_REDIS_URL", cluster.url)
    name = uuid.uuid4().hex
    assert run("graphs", "put", EXAMPLE, "--name", name, "--goal", 7).stdout == f"{EIGHT.hash}\n"
    return name


def test_solve_runs_embedded_and_says_what_it_read():
    command = [*QROUTE, "solve", EXAMPLE, "--start", "3", "--goal", "7", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == {
        "nodes": [3, 2, 7],
        "cost": 2,
        "totals": {"weight": 2},
        "legs": [{"nodes": [3, 2, 7], "cost": 2, "totals": {"weight": 2}}],
        "weights": [1, 1],
        "edge_ids": [None, None],
        "graph_hash": EIGHT.hash,
    }
    assert done.stderr == (
        "Read eight-nodes.csv (edge table): 8 nodes, 9 edges, undirected, "
        "no weights (counting hops)\n"
    )


def test_help_loads_neither_the_library_nor_the_worker():
    command = [sys.executable, "-X", "importtime", *QROUTE[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not {"numpy", "redis", "numba", "rq", "fakeredis", "matplotlib", "fastapi"} & loaded


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_that_is_listed_has_its_own_help(name):
    assert name in run("--help").stdout
    assert f" {name} [OPTIONS]" in run(name, "--help").stdout


@pytest.mark.parametrize(("options", "loads_all"), [([], False), (["--timeout", "60"], True)])
def test_solving_a_file_loads_only_its_kernels_unless_it_has_a_deadline(options, loads_all):
    script = (
        "import atexit; from qroute_worker.kernels.text import encode_polyline as kernel;"
        "atexit.register(lambda: print(kernel._loaded is not None));"
        "from qroute_service.cli import main; main()"
    )
    command = [sys.executable, "-c", script, "solve", EXAMPLE, "--start=0", "--goal=7", *options]
    lines = subprocess.check_output(command, env=environment(), text=True).splitlines()
    assert (lines[0], lines[-1]) == ("0 -> 1 -> 2 -> 7", str(loads_all))


def test_at_a_terminal_it_asks_for_what_is_missing_and_shows_progress(write):
    ours, theirs = pty.openpty()
    command = [*QROUTE, "solve", write("dock,hall\nhall,bay\n")]
    options = {"stdin": theirs, "stderr": theirs, "env": environment() | {"TERM": "xterm"}}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        os.write(ours, b"maybe\nn\nbey\nbay\ndock\n")
        shown = b""
        while process.poll() is None or select.select([ours], [], [], 0)[0]:
            shown += os.read(ours, 4096) if select.select([ours], [], [], 0.1)[0] else b""
        assert process.stdout.read().startswith(b"bay -> hall -> dock\n")
    screen = shown.decode()
    os.close(ours), os.close(theirs)
    for text in ("one-way", "Start node:", "did you mean 'bay'", "Goal node:", "Reading"):
        assert text in screen


def test_train_shows_what_sampling_learned():
    output = run("train", EXAMPLE, "--goal", 7, "--method", "sampling", "--steps", 5000).stdout
    rows = [" ".join(line.split()) for line in output.splitlines()]
    assert {"2 -1 0 -1 0 -1 -1 -1 100", "1 51.2 0 80 0 80 64 0 0", "Score: 1394.4"} <= set(rows)


@pytest.mark.parametrize(
    ("options", "code", "error"),
    [
        ("--start 0 --goal 7 --avoid-node 1", 1, "no_route"),
        ("--start 0 --goal 70", 2, "unknown_node"),
        ("--start 0", 2, "invalid_request"),
        ("--start 0 --goal 7 --steps 5", 2, "invalid_request"),
        ("--start 0 --goal 7 --method sampling --gamma 1", 2, "invalid_request"),
        ("--start 0 --goal 7 --method sampling --steps 2", 2, "not_converged"),
        ("--start 0 --goal 7 --weight toll", 2, "invalid_graph"),
        ("--start 0 --goal 7 --no-wait", 2, "invalid_request"),
        ("--start 0 --goal 7 --plot route.doc", 2, "invalid_request"),
        ("--start 0 --goal 7 --timeout 0.1 --redis-url redis://127.0.0.1:{}", 3, "unavailable"),
    ],
)
def test_exit_codes(options, code, error):
    assert (
        as_json("solve", EXAMPLE, *options.format(free_port()).split(), code=code)["code"] == error
    )


@pytest.mark.parametrize("command", ["worker", "status", "result x", "graphs list", "submit x"])
def test_some_commands_ask_for_a_redis(command):
    assert "--redis-url" in run(*command.split(), code=2).stderr


def test_a_node_is_found_as_it_prints(city, write):
    def nodes(path, start, goal):
        return as_json("solve", path, "--start", start, "--goal", goal)["nodes"]

    grid = write("type octile\nheight 1\nwidth 2\nmap\n..\n", "a.map")
    assert nodes(grid, "0,0", "(1, 0)") == [[0, 0], [1, 0]]
    assert nodes(write("from,to\n007,8\n8,007\n"), "007", "8") == ["007", "8"]
    assert nodes(write("from,to\nü,a b\na b,ü\n"), "u\u0308", "a\xa0b") == ["ü", "a b"]
    assert nodes(write(TOWNS, "a.graphml"), "Bern", "n2") == ["n1", "n2"]
    mixed = {
        "directed": True,
        "nodes": [{"id": 7}, {"id": "7"}],
        "edges": [{"source": 7, "target": "7"}],
    }
    path = write(json.dumps(mixed), "a.json")
    assert run("solve", path, "--start", "7", "--goal", '"7"').stdout.startswith('7 -> "7"\n')


def test_a_near_miss_gets_a_suggestion_from_a_file_or_a_stored_graph(city, write):
    towns = write(TOWNS, "a.graphml")
    assert "'Bern'?" in run("solve", towns, "--start", "bern", "--goal", "n2", code=2).stderr
    assert "'n2' or 'n3'" in run("solve", towns, "--start", "Newport", code=2).stderr
    run("graphs", "put", towns, "--name", city)
    assert "did you mean 'n1'" in run("solve", city, "--start", "N1", "--goal", "n2", code=2).stderr


def test_labels_stay_text_on_a_terminal_and_in_a_spreadsheet(city, write):
    path = write('from,to\n=1+1,"[red]\x1b[2J"\n')
    rows = as_rows("within", path, "--directed", "--start", "=1+1", "--budget", 1)
    assert rows == [["node", "cost"], ["'=1+1", "0"], ["[red]\\x1b[2J", "1"]]


def test_each_query(city, write):
    assert as_json("solve", city, "--start", 0, "--via", 6, "--avoid-edge", 4, 7)["cost"] == 7
    assert as_json("nearest", city, "--start", 0, "--goal", 3, "--goal", 4)["nodes"] == [0, 1, 4]
    assert run("alternatives", city, "--start", 0, "-k", 2).stdout.count("cost 3, 3 edges") == 2
    assert as_json("train", city)["converged"]
    starts = write("\ufeffStart\r\n0\r\n\r\n3\r\n")
    assert as_rows("matrix", city, "--starts", starts, "--goal", 7, "--goal", 0) == [
        ["start", "7", "0"],
        ["0", "3", "0"],
        ["3", "2", "3"],
    ]


def test_a_batch_reports_each_row_apart(city, write):
    run("update", city, "--close-node", 0)
    pairs = write("Goal;Start\n7;3\n0;3\n9;3\n")
    assert as_rows("solve", city, "--pairs", pairs, code=2)[1:] == [
        ["3", "7", "2", "3 -> 2 -> 7", ""],
        ["3", "0", "", "", "no route"],
        ["3", "9", "", "", "the graph has no node 9"],
    ]
    routes = as_json("solve", city, "--pairs", write("3,7\n3,0\n"))["routes"]
    assert [route and route["cost"] for route in routes] == [2, None]
    assert "line 1" in run("solve", city, "--pairs", write("0,0,3,4\n"), code=2).stderr


def test_submit_then_result(city):
    job = run("submit", city, "--start", 3, "--method", "sampling").stdout.strip()
    assert run("result", job).stdout == "3 -> 2 -> 7\ncost 2, 2 edges\n"
    job = as_json("within", city, "--start", 0, "--budget", 1, "--no-wait")["id"]
    assert as_json("result", job)["nodes"] == [0, 1]


def test_update_from_options_and_from_a_file(city, write):
    run("update", city, "--close", 2, 7, "--weight", 4, 7, 2.5, "--add", 7, 8, 1)
    assert as_json("solve", city, "--start", 3, "--goal", 8)["cost"] == 6.5
    changes = write(
        "Action;Source;Target;Weight;Id\nreopen;2;7\nweight;;;0,5;lift\nadd;8;9;3;lift\n"
        "Close node;1\n"
    )
    version = as_json("update", city, "--changes", changes)["hash"]
    route = as_json("solve", city, "--start", 3, "--goal", 9)
    assert (route["cost"], route["edge_ids"][-1], route["graph_hash"]) == (3.5, "lift", version)

    bad = write("action,source,target\nclose,2,7\nclose,2,77\n")
    assert "line 3" in run("update", city, "--changes", bad, code=2).stderr
    stale = as_json("update", city, "--close-id", "lift", "--expected", EIGHT.hash, code=2)
    assert stale["code"] == "conflict"
    assert as_json("graphs", "show", city)["hash"] == version


def test_graphs_and_status(city):
    assert city in run("graphs", "list").stdout
    assert "undirected" in run("graphs", "show", city).stdout
    assert "no file" in run("solve", city, "--start", 0, "--directed", code=2).stderr
    run("graphs", "delete", city)
    assert as_json("graphs", "show", city, code=2)["code"] == "unknown_graph"
    assert len(as_json("status")["workers"]) == 1
    assert "pid" in run("status").stdout


def test_pictures(city, write, tmp_path):
    grid = write("type octile\nheight 2\nwidth 3\nmap\n.@.\n...\n", "a.map")
    png, svg = tmp_path / "a.png", tmp_path / "a.svg"
    for source in ([grid, "--start", "0,0", "--goal", "2,0"], [city, "--start", 0]):
        run("solve", *source, "--plot", png)
        route_colour = (imread(png)[..., :3] * 255).round() == (0xE6, 0x19, 0x4B)
        assert route_colour.all(axis=-1).sum() > 1000

    run("solve", write(TOWNS, "a.graphml"), "--start", "n1", "--goal", "n4", "--plot", svg)
    assert ElementTree.parse(svg).getroot().tag.endswith("svg")
    assert "Bern" in svg.read_text()
    run("train", city, "--method", "sampling", "--plot", svg)
    assert "Score" in svg.read_text()
    assert "Q, scaled" in svg.read_text()


def test_a_graph_too_large_to_lay_out_still_gets_its_route(city, write, tmp_path):
    chain = write("".join(f"{n},{n + 1}\n" for n in range(2000)))
    options = ["--directed", "--start", 0, "--goal", 1, "--plot", tmp_path / "a.png"]
    result = run("solve", chain, *options, code=2)
    assert result.stdout.startswith("0 -> 1")
    assert "too many to lay out" in result.stderr


ROADS = "source,target,seconds,metres\na,b,9,80\na,c,2,70\nc,b,3,inf\n"


def test_named_weights_from_a_file(write):
    roads = [write(ROADS), "--directed", "--weight", "seconds"]
    assert run(
        "solve", *roads, "--weight", "metres", "--start", "a", "--via", "c", "--goal", "b"
    ).stdout == (
        "a -> c -> b\n"
        "cost 5, 2 edges\n"
        "totals: seconds 5, metres barred\n"
        "leg a to c: seconds 2, metres 70\n"
        "leg c to b: seconds 3, metres barred\n"
    )
    ends = ["--start", "a", "--goal", "b", "--goal", "c"]
    assert as_rows("matrix", *roads, *ends, "--total", "metres")[1] == ["a", "", "70"]
    assert as_rows("matrix", *roads, *ends, "--total", "seconds")[1] == ["a", "5", "2"]
    assert as_rows("matrix", *roads, *ends, "--avoid-node", "c")[1] == ["a", "9", ""]


def test_named_weights_of_a_stored_graph(city, write):
    def totals(*options):
        return as_json("solve", city, "--start", "a", "--goal", "b", *options)["totals"]

    weights = ["--weight", "seconds", "--weight", "metres"]
    run("graphs", "put", write(ROADS), "--directed", *weights, "--name", city)
    assert "seconds, metres" in run("graphs", "show", city).stdout
    assert totals("--weight", "metres") == {"seconds": 9, "metres": 80}
    assert (
        "'seconds', 'metres'"
        in run("within", city, "--start", "a", "--budget", 1, "--weight", "km", code=2).stderr
    )
    assert as_rows("solve", city, "--pairs", write("a,c\nb,a\n"), "--weight", "metres") == [
        ["start", "goal", "cost", "nodes", "error", "seconds", "metres"],
        ["a", "c", "70", "a -> c", "", "2", "70"],
        ["b", "a", "", "", "no route", "", ""],
    ]

    run("update", city, "--weight", "c", "b", "metres=1", "--weight", "a", "c", "inf")
    assert totals("--weight", "metres") == {"seconds": None, "metres": 71}
    run("update", city, "--add", "a", "b", "metres=2, seconds=1")
    assert totals() == {"seconds": 1, "metres": 2}
    run("update", city, "--changes", write("action,from,to,Metres,weight\nweight,a,b,6,5\n"))
    assert totals() == {"seconds": 5, "metres": 6}
    misspelt = write("action,from,to,meters,seconds\nweight,a,b,1,1\n")
    assert "no weight 'meters'" in run("update", city, "--changes", misspelt, code=2).stderr
    for text in ("far", "1e999", "metres=", "metres=1,metres=2", "metres=1,5"):
        assert "not a weight" in run("update", city, "--weight", "a", "b", text, code=2).stderr


def test_a_file_is_answered_without_a_worker(empty_cluster):
    redis = ["--redis-url", empty_cluster().url]
    route = as_json("solve", EXAMPLE, "--start", 0, "--goal", 7, *redis)
    assert route["cost"] == 3
    assert as_json("graphs", "show", route["graph_hash"], *redis)["node_count"] == 8
    assert as_json("status", *redis)["counters"]["submitted"] == 0


@pytest.mark.parametrize(
    "content",
    [
        "# our depots\nDepot number\n0\n\n3  # the new one\n",
        "name,node_id\nNorth,0\n# shut,5\nSouth,3\n",
        '"start"\n0,\n3,\n',
        ",0\n0,0.0\n1,3.0\n",
    ],
)
def test_a_list_of_nodes_may_have_a_header_and_comments(write, content):
    rows = as_rows("matrix", EXAMPLE, "--starts", write(content), "--goal", 7)
    assert rows == [["start", "7"], ["0", "3"], ["3", "2"]]


def test_the_first_line_of_a_list_is_not_dropped_if_it_could_be_a_node(write):
    graph = write('from,to\nstart,"# 2"\n"# 2",start\n', "graph.csv")
    rows = as_rows("matrix", graph, "--starts", write("start\n# 2\n# 3\n"), "--goal", "start")
    assert rows[1:] == [["start", "0"], ["# 2", "1"]]
    wrong = run("matrix", graph, "--starts", write("strat\nstart\n"), "--goal", "start", code=2)
    assert "line 1" in wrong.stderr


def test_the_options_for_reading_reach_the_reader(tmp_path):
    (tmp_path / "a.txt").write_bytes("x y\né É\n".encode("cp1252"))
    options = ["--format", "edgelist", "--header", "--encoding", "cp1252", "--exact-labels"]
    ends = ["--directed", "--start", "é", "--goal", "É"]
    assert as_json("solve", tmp_path / "a.txt", *options, *ends)["nodes"] == ["é", "É"]


def test_an_encoding_alone_is_no_change(city):
    assert "give a change" in run("update", city, "--encoding", "cp1252", code=2).stderr


def test_jobs_are_listed_by_caller_and_cancelled(empty_cluster, monkeypatch):
    monkeypatch.setenv("QROUTE_REDIS_URL", empty_cluster().url)
    asking = "submit", EXAMPLE, "--goal", 7, "--caller", "=night shift", "--priority", "low"
    ids = [run(*asking, "--start", start).stdout.strip() for start in range(3)]
    listed = as_json("jobs", "list", "--caller", "=night shift", "--limit", 2)["jobs"]
    assert [(job["id"], job["priority"]) for job in listed] == [(ids[0], "low"), (ids[1], "low")]
    assert "=night shift: 0 running, 3 waiting" in run("status").stdout
    assert as_json("status")["callers"][0]["waiting"] == 3

    assert run("jobs", "cancel", ids[0]).stdout == "Cancelled 1 job\n"
    assert as_json("result", ids[0], code=3)["code"] == "job_cancelled"
    assert as_json("jobs", "cancel", "--caller", "=night shift") == {"cancelled": 2}
    assert run("jobs", "list", "--status", "failed").stdout.count("failed") == 3
    run("jobs", "cancel", code=2)


def test_closures_have_reasons_and_outlive_an_upload(empty_cluster, monkeypatch, write):
    monkeypatch.setenv("QROUTE_REDIS_URL", empty_cluster().url)
    run("graphs", "put", EXAMPLE, "--name", "city")
    run("update", "city", "--close", 7, 2, "--close-node", 6, "--reason", "flood")
    assert "hold are 'flood'" in run("update", "city", "--reopen", 7, 2, code=2).stderr
    run("update", "city", "--close", 7, 2)
    assert "(2, 7), for flood" in run("update", "city", "--reopen", 7, 2).stderr
    changes = write("action,source,target,reason\nreopen,2,7,flood\n")
    assert "--reason" in run("update", "city", "--changes", changes, code=2).stderr
    smaller = "graphs", "put", write("source,target\n2,7\n"), "--undirected", "--name", "city"
    assert "the node 6" in run(*smaller).stderr
    assert as_json("closures", "city")["closures"][0]["reasons"] == ["flood"]
    assert as_json(*smaller, "--expected", EIGHT.hash, code=2)["code"] == "conflict"
    run(*smaller, "--no-keep-closures")
    assert as_json("closures", "city") == {"closures": []}


def test_a_wide_integer_prints_whole(write):
    wide = 2**53 + 1
    route = "solve", write(f"source,target\n1,{wide}\n"), "--directed", "--start", 1, "--goal", wide
    assert run(*route).stdout.startswith(f"1 -> {wide}\n")
    assert as_json(*route)["nodes"] == [1, {"integer": str(wide)}]


def test_serve_keeps_a_file_out_of_the_redis_that_the_environment_names(cluster):
    gateway = cluster.gateway(ROOT / "examples/harbour.osm", "--profile", "foot")
    with connect(gateway) as http:
        [graph] = http.get("/v1/graphs").json()["graphs"]
    gateway.end()
    on_foot = read_graph(ROOT / "examples/harbour.osm", profile="foot")
    assert (graph["name"], graph["hash"]) == ("harbour", on_foot.hash)
    assert "harbour" not in [each.name for each in cluster.client().graphs()]
    assert "graphs put" in run("serve", "roads.csv", "--redis-url", cluster.url, code=2).stderr
    assert "need a FILE" in run("serve", "--directed", code=2).stderr
