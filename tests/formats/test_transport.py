"""The networks of transport models: GMNS and TNTP."""

import itertools
import math
import random
from pathlib import Path

import networkx as nx
import pytest

from qroute import Graph, InvalidGraph, LimitExceeded, read_graph
from qroute.formats import Options, read_file
from tests.formats.drawn import by_ends, positions_of, projected, zipped

LINKS = """link_id,name,from_node_id,to_node_id,directed,geometry_id,geometry,dir_flag,length
10,High St,1,2,1,,"LINESTRING (40 0, 40 30, 0 30, 0 0)",-1,3
11,,2,3,0,g,,0,4
12,,3,3,1,,"LINESTRING Z (90 0 1, 95 9 1, 99 0 1, 90 0 1)",-1,1
"""
GMNS = {
    "link.csv": LINKS,
    "node.csv": "node_id,name,x_coord,y_coord\n3,,90,0\n1,Mill,0,0\n2,,40,0\n4,,7,7\n",
    "geometry.csv": 'geometry_id,geometry\ng,"LINESTRING (90 0, 60 5, 40 0)"\n',
}
LONE = Graph.from_edges([(1, 2, 3), (2, 3, 4), (3, 2, 4), (3, 3, 1)], directed=True)
TOWN = (Path(__file__).parents[1] / "fixtures/misread/town_net.tntp").read_text()
HEADER = next(line for line in TOWN.splitlines() if line.startswith("~"))


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder / next(iter(files))


def test_gmns_links_take_positions_shapes_names_and_ids(tmp_path, read):
    graph = read_graph(written(tmp_path, GMNS))
    assert not graph.geometry.on_globe
    assert positions_of(graph) == {1: (0, 0), 2: (40, 0), 3: (90, 0), 4: (7, 7)}
    assert graph.names == ["Mill", None, None, None]
    assert {ends: edge[3:] for ends, edge in by_ends(graph).items()} == {
        (1, 2): (10, "High St", [(0, 0), (0, 30), (40, 30), (40, 0)]),
        (2, 3): (11, None, [(40, 0), (60, 5), (90, 0)]),
        (3, 2): (11, None, [(90, 0), (60, 5), (40, 0)]),
        (3, 3): (12, None, [(90, 0), (99, 0), (95, 9), (90, 0)]),
    }
    assert read_graph(written(tmp_path, {"link.csv": LINKS.replace("10,", "10.0,")})) == graph
    assert read(zipped({f"town/{name}": text for name, text in GMNS.items()}), "a.zip") == graph


def test_gmns_config_gives_the_system(tmp_path):
    [(x, y)] = projected([(-71.1, 42.4)], 32619)
    cells = f"{x:,};{y:,}".replace(",", " ").replace(".", ",")
    nodes, config = f"node_id;x_coord;y_coord\n1;{cells}", "id,crs\nTown,32619"
    graph = read_graph(written(tmp_path, GMNS | {"node.csv": nodes, "config.csv": config}))
    assert graph.geometry.on_globe
    assert positions_of(graph) == {1: pytest.approx((-71.1, 42.4))}


def test_gmns_links_that_are_alone_or_uploaded_are_a_plain_table(tmp_path):
    assert read_graph(written(tmp_path, {"link.csv": LINKS})) == LONE
    assert read_file(written(tmp_path, GMNS), Options(), name="link.csv").graph == LONE


@pytest.mark.parametrize("nodes", ["", "id,lon\n1,2", "\0\1"])
def test_a_faulty_table_of_nodes_is_skipped_and_said(tmp_path, nodes):
    reading = read_file(written(tmp_path, GMNS | {"node.csv": nodes}), Options())
    assert reading.graph == LONE
    assert "node.csv" in reading.notes[0]


def bans(graph):
    turns = graph.turns
    assert set(turns.under(graph.weight().name)[1:]) == {math.inf}
    nodes = [graph.labels[node] for node in turns.nodes]
    return {tuple(nodes[a:b]) for a, b in itertools.pairwise(turns.first)}


def test_tntp_goes_by_time_and_bans_every_way_through_a_zone(read):
    graph = read(TOWN)
    assert graph.directed
    assert graph.weight_names == ("free_flow_time", "length")
    assert by_ends(graph)[5, 6].weights == {"free_flow_time": 6, "length": 4}
    assert bans(graph) == {(4, 2, 6)}
    assert bans(read(TOWN + "2 4 1 1 1 1 1 1 1 1 ;")) == {(4, 2, 6), (4, 2, 4)}
    both_ways = {(u, 2, v) for u in (4, 6) for v in (4, 6)} | {(4, 1, 4), (6, 3, 6)}
    assert bans(read(TOWN, directed=False)) == both_ways
    assert read(TOWN.replace("<FIRST THRU NODE> 4", "")).turns is None
    assert by_ends(read(TOWN, weight="length"))[5, 6].weights == {"weight": 4}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (HEADER, ""),
        (HEADER, "~ \tInit node \tTerm node \tCapacity \tLength \tFree Flow Time \tB\tPower"),
        (
            HEADER,
            "~\tTail\tHead\tCapacity (veh/h)\tLength (ft)\tFree Flow Time (min)\tB\tP\tS\tT\tY",
        ),
        (HEADER, "~from to capacity length ftime(min) B power speed(mpm) toll type\n~ 2 lanes"),
        (HEADER, "~ Init node Term node Capacity Length Free Flow Time B"),
        (HEADER, "~ from A to B, by length"),
        ("<END", f"<ORIGINAL HEADER>{HEADER}\n<END"),
        ("<NUMBER OF ZONES>", "~ A town\n\n<NUMBER OF ZONES>"),
        ("\t;", ";"),
        ("\t;", ""),
        ("\t", "  "),
        ("\n", "\t\t\r\n"),
    ],
)
def test_tntp_as_it_is_published(read, old, new):
    assert read(TOWN.replace(old, new)) == read(TOWN)


def test_tntp_columns_follow_their_header(read):
    graph = read("<NUMBER OF LINKS> 1\n~\tlink_id\tInit node\tTerm node\tfftt\t;\n9 1 2 5 ;")
    assert by_ends(graph)[1, 2][2:4] == ({"free_flow_time": 5}, 9)


def test_a_tntp_file_of_nodes_gives_positions(tmp_path, read):
    files = {"town_net.tntp": TOWN, "town_Node.tntp": "Node\tX\tY\t;\n2\t-96.7\t43.6\t;\n1 5 6;"}
    graph = read_graph(written(tmp_path, files))
    assert positions_of(graph) == {1: (5, 6), 2: (-96.7, 43.6)}
    assert read(zipped(files)) == graph


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TOWN[: TOWN.rindex("\t6\t4")], "7 edges are declared.*6.*cut short"),
        (TOWN[:-14], "line 15.*cut short"),
        (TOWN[:20], "no links"),
        (TOWN.replace("\t5\t6\t", "\t5\tsix\t"), "line 13: 'six'"),
        (TOWN.replace("\t4\t6\t", "\t4\t-6\t"), "line 13.*negative"),
        (TOWN.replace("NODE> 4", "NODE> four"), "line 3"),
        ("<NUMBER OF ZONES> 2\n<TOTAL OD FLOW> 6\nOrigin 1\n2 : 6;", "_net.tntp"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_faulty_tntp_file_names_the_cause(read, content, cause):
    with pytest.raises(InvalidGraph, match=cause):
        read(content, "a.tntp")


def test_a_zone_cannot_ask_for_millions_of_bans(read):
    links = "".join(f"1 {n} 1 1 1\n{n} 1 1 1 1\n" for n in range(2, 2000))
    with pytest.raises(LimitExceeded, match="FIRST THRU NODE"):
        read(f"<FIRST THRU NODE> 2\n{links}")


@pytest.mark.parametrize("seed", range(3))
def test_a_zone_begins_or_ends_a_route_and_is_never_passed_through(read, service, seed):
    rng, nodes, zones = random.Random(seed), range(1, 13), range(1, 5)
    pairs = rng.sample(list(itertools.permutations(nodes, 2)), 45)
    links = [(u, v, rng.randrange(9)) for u, v in pairs]
    graph = read("<FIRST THRU NODE> 5\n" + "".join(f"{u} {v} 1 1 {t} ;\n" for u, v, t in links))
    for start, row in zip(nodes, service.matrix(graph, nodes, nodes), strict=True):
        plain = nx.empty_graph(nodes, nx.DiGraph)
        plain.add_weighted_edges_from(e for e in links if e[0] == start or e[0] not in zones)
        costs = nx.single_source_dijkstra_path_length(plain, start)
        assert row.tolist() == [costs.get(goal, math.inf) for goal in nodes]
