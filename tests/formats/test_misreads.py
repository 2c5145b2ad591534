"""Files that a careless reader gets wrong in silence, a test for each rule."""

import json
import math
from pathlib import Path

import networkx as nx
import pytest

from qroute import Graph, InvalidGraph, NoRoute, read_graph

FIXTURES = Path(__file__).parents[1] / "fixtures/misread"
TWO_WAY = {"directed": False}
ONE_WAY = {"directed": True}


def one_way(*edges, **options):
    return Graph.from_edges(edges, directed=True, **options)


@pytest.mark.parametrize(
    ("name", "options", "question", "remedy", "start", "goal", "cost"),
    [
        ("streets_oneway.csv", {}, None, {}, "mill", "fort", 420),
        ("gmns_link.csv", {}, None, {}, 1, 4, 1.2),
        ("nx_default.edgelist", TWO_WAY, None, {}, "a", "d", 9),
        ("walks_mins.csv", TWO_WAY, "'walk'", {"weight": "walk"}, "Home", "School", 16),
        ("twins_float.csv", TWO_WAY, None, {}, 1, 4, 8),
        ("twins_nbsp.csv", TWO_WAY, None, {}, "Depot", "Store", 9),
        ("counts_first.txt", TWO_WAY, "counts.*--header", {"header": True}, 5, 6, 5),
        ("pandas_header.csv", TWO_WAY, "pandas.*--header", {"header": True}, 0, 1, 17),
        ("neighbours.adjlist", ONE_WAY, None, {}, 1, 6, 2),
        ("hash_node.csv", TWO_WAY, None, {}, "Gate", "Shed", 7),
        ("r_missing.csv", TWO_WAY, "line 5.*'NA'", {"exact_labels": True}, "ann", "dan", 0),
        ("nx_labels.gml", {}, None, {}, 3, 0, 9),
        ("mixed_edges.gml", {}, None, {}, 1, 3, 11),
        ("messages_temporal.txt", ONE_WAY, "timestamps", {"weight": False}, 1, 4, 3),
        ("excel_linebreak.csv", TWO_WAY, None, {}, "Gate", "Yard", 130),
        ("routes.xlsx", TWO_WAY, None, {}, "Plant", "Shop", 155.5),
        ("paths.geojson", TWO_WAY, None, {}, "A", "D", 9),
        ("d3_indexes.json", TWO_WAY, None, {}, "oak", "fir", 9),
        ("blocked.csv", TWO_WAY, None, {}, 1, 4, 10),
        ("latin1.graphml", {}, None, {}, "Málaga", "Jaén", 265),
    ],
)
def test_a_file_gives_its_cost_or_a_question_that_an_option_settles(
    service, name, options, question, remedy, start, goal, cost
):
    if question:
        with pytest.raises(InvalidGraph, match=question):
            read_graph(FIXTURES / name, **options)
    graph = read_graph(FIXTURES / name, **options, **remedy)
    assert service.solve(graph, start, goal).cost == pytest.approx(cost)


# Nothing that could change an answer is dropped


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1 min", "5 Mins"], [1, 5]),
        (["0:05:00", "1 day 1:00:00.5"], [300, 90_000.5]),
        (["$3.50", "$12"], [3.5, 12]),
        (["2,5 km", "0"], [2.5, 0]),
        (["1 200 m", "inf"], [1200, math.inf]),
    ],
)
def test_an_amount_with_a_unit_is_asked_about_and_then_read(read, cells, values):
    content = "from;to;x\na;b;{}\nb;c;{}".format(*cells)
    with pytest.raises(InvalidGraph, match="could be 'x'"):
        read(content, **ONE_WAY)
    assert read(content, weight="x", **ONE_WAY).weight().values.tolist() == values


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["5 mins", "1 hour"], "line 3.*'1 hour'.*'5 mins'.*one unit"),
        (["5 ms", "5 m"], "one unit"),
        (["5 kilometres", "5 kilofeet"], "one unit"),
        (["5", "5 km"], "one unit"),
        (["5:30", "4:10"], "hours:minutes:seconds"),
        (["PT5M", "PT7M"], "not a number"),
        (["about 5", "~7"], "not a number"),
        (["{'weight': 3}", "{'weight': 4}"], "not a number"),
        (["CHF 5", "₹7"], "not a number"),
        (["free", "3"], "not a number"),
    ],
)
def test_an_amount_that_is_not_certain_never_becomes_hops(read, cells, cause):
    content = 'from,to,x\na,b,"{}"\nb,c,"{}"'.format(*cells)
    with pytest.raises(InvalidGraph, match="could be 'x'"):
        read(content, **ONE_WAY)
    with pytest.raises(InvalidGraph, match=cause):
        read(content, weight="x", **ONE_WAY)


def test_names_and_dates_are_not_taken_for_weights(read):
    content = (
        "from,to,road,name,built\na,b,5th Avenue,9 Elms,2020-01-05\nb,c,Route 66,7 Dials,1/2/19"
    )
    assert read(content, **ONE_WAY) == one_way(("a", "b"), ("b", "c"))


@pytest.mark.parametrize(
    ("heading", "forward", "both"),
    [
        ("oneway", "yes", "no"),
        ("One way?", "TRUE", ""),
        ("is_oneway", "1", "0"),
        ("directed", "t", "f"),
        ("bidirectional", "False", "True"),
        ("two_way", "", "x"),
        ("Type", "Directed", "Undirected"),
        ("direction", "one-way", "both"),
    ],
)
def test_a_field_of_direction_is_obeyed_row_by_row(read, heading, forward, both):
    table = f"from,to,{heading}\na,b,{forward}\nb,c,{both}\n"
    links = [
        {"source": "a", "target": "b", heading: forward},
        {"source": "b", "target": "c", heading: both},
    ]
    for content in (table, json.dumps({"links": links})):
        assert read(content) == one_way(("a", "b"), ("b", "c"), ("c", "b"))
        assert read(content, **ONE_WAY) == one_way(("a", "b"), ("b", "c"))
        assert read(content, **TWO_WAY) == Graph.from_edges([("a", "b"), ("b", "c")])


def test_a_strange_direction_is_refused_unless_the_column_is_about_something_else(read):
    with pytest.raises(InvalidGraph, match=r"line 3.*'oneway'.*'reversible'"):
        read("from,to,oneway\na,b,yes\nb,c,reversible")
    with pytest.raises(InvalidGraph, match=r"'status'.*'being built'"):
        read("from,to,status\na,b,open\nb,a,being built")
    content = "from,to,type,direction,state\na,b,road,N,Ohio\nb,a,ferry,S,Iowa"
    assert read(content) == one_way(("a", "b"), ("b", "a"))


def test_reverse_cost_beats_oneway(read):
    content = "source,target,cost,reverse_cost,oneway\n1,2,3,4,yes\n2,3,5,-1,no"
    assert read(content) == one_way((1, 2, 3), (2, 1, 4), (2, 3, 5))
    content = "source,target,km,reverse_km\n1,2,3,4\n2,3,5,-1"
    assert read(content) == one_way((1, 2, 3), (2, 1, 4), (2, 3, 5))


def test_a_file_that_lists_both_ways_gets_no_more(read):
    streets = [(1, 2, 5, False), (2, 1, 5, False), (2, 3, 7, True)]
    expected = one_way(*(street[:3] for street in streets))
    assert (
        read("u,v,length,oneway\n" + "\n".join(",".join(map(str, s)) for s in streets)) == expected
    )
    peer = nx.DiGraph((u, v, {"length": w, "oneway": way}) for u, v, w, way in streets[1:])
    assert read("\n".join(nx.generate_graphml(peer))) == one_way((2, 1, 5), (2, 3, 7))


@pytest.mark.parametrize(
    ("heading", "shut", "free"),
    [
        ("closed", "yes", ""),
        ("road_closed", "1", "0"),
        ("open", "no", "yes"),
        ("status", "Closed", "open"),
    ],
)
def test_a_closed_edge_is_a_closure_that_can_be_lifted(read, service, heading, shut, free):
    graph = read(f"from,to,km,{heading}\nb,c,2,{shut}\na,b,1,{free}", **TWO_WAY)
    service.put_graph(graph, heading)
    assert service.solve(heading, "b", "a").cost == 1
    with pytest.raises(NoRoute):
        service.solve(heading, "c", "a")
    service.update(heading, reopen=[("b", "c")])
    assert service.solve(heading, "c", "a").cost == 3


@pytest.mark.parametrize(
    "content",
    [
        '{"directed": true, "links": [{"source": 1, "target": 2, "data": {"weight": 3}}]}',
        "graph [ directed 1 edge [ source 1 target 2 data [ weight 3 ] graphics [ w 9 ] ] ]",
    ],
)
def test_a_nested_weight_is_found(read, content):
    assert read(content) == one_way((1, 2, 3))


def test_networkx_attributes_are_chosen_as_a_files_are():
    streets = nx.MultiDiGraph([(1, 2, {"length": 5.0, "osmid": 7, "oneway": True, "lanes": "2"})])
    assert Graph.from_networkx(streets) == one_way((1, 2, 5))
    assert Graph.from_networkx(streets, weight=None) == one_way((1, 2))
    streets.edges[1, 2, 0]["travel_time"] = 0.4
    with pytest.raises(InvalidGraph, match="'length', 'travel_time'"):
        Graph.from_networkx(streets)


def test_the_keys_of_a_multigraph_are_not_weights():
    multi = nx.MultiDiGraph([(1, 2), (1, 2)])
    assert Graph.from_edges(multi.edges, **ONE_WAY) == one_way((1, 2), (1, 2))
    nx.set_edge_attributes(multi, 4, "weight")
    assert Graph.from_edges(multi.edges, **ONE_WAY) == one_way((1, 2, 4), (1, 2, 4))
    assert Graph.from_edges({(1, 2): 4}, **ONE_WAY) == one_way((1, 2, 4))
    with pytest.raises(InvalidGraph, match="keys"):
        Graph.from_edges(multi.edges(keys=True, data="weight"))


# One node is never two, or another


@pytest.mark.parametrize(
    ("one", "other", "meant"),
    [
        ("2", "2.0", 2),
        ("100000", "1e+05", 100_000),
        ("2", "2.000000000000000000e+00", 2),
        ("2", "\u200b2", 2),
        ("a b", "a\u00a0b", "a b"),
        ("a b", "a  b", "a b"),
        ("b", "\u202ab\u202c", "b"),
        ("\u00e9", "e\u0301", "\u00e9"),
    ],
)
def test_spellings_that_can_only_be_one_node_are_one(read, one, other, meant):
    content = f"from,to\n1,{one}\n{other},3"
    graph = read(content, **ONE_WAY)
    assert (graph.node_count, meant in graph) == (3, True)
    assert read(content, exact_labels=True, **ONE_WAY).node_count == 4


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Dock", "dock"),
        ("Bern", "Bern."),
        ("007", "7"),
        ("1.1", "1.10"),
        ("Paul's", "Paul\u2019s"),
        ("2", "2.0"),
    ],
)
def test_spellings_that_may_be_one_node_are_both_named(read, one, other):
    content = f"from,to\na,{one}\n{other},b"
    with pytest.raises(InvalidGraph, match="--exact-labels") as caught:
        read(content, **ONE_WAY)
    assert repr(one) in str(caught.value)
    assert repr(other) in str(caught.value)
    assert read(content, exact_labels=True, **ONE_WAY) == one_way(("a", one), (other, "b"))


@pytest.mark.parametrize("end", ["NA", "NULL", "nan", "#N/A", "\\N", "1.23457E+11"])
def test_a_missing_end_is_not_a_node(read, end):
    with pytest.raises(InvalidGraph, match=r"line 3.*missing.*--exact-labels"):
        read(f"from,to\n1,2\n2,{end}", **ONE_WAY)


def test_nodes_that_a_file_declares_are_as_it_spells_them(read):
    peer = nx.DiGraph([("a", "A"), ("A", "NA")])
    assert read("\n".join(nx.generate_graphml(peer))) == Graph.from_networkx(peer)


# A line is not taken for what it is not


@pytest.mark.parametrize(
    ("content", "question", "remedy", "edges"),
    [
        ("3 2\n1 2\n2 3", "counts", {"header": True}, [(1, 2), (2, 3)]),
        ("3 2\n1 2\n2 3", "counts", {"header": False}, [(3, 2), (1, 2), (2, 3)]),
        ("3 3 2\n1 2 5\n2 3 6", "counts", {"header": True}, [(1, 2, 5), (2, 3, 6)]),
        ("3 7\n1 2 5\n2 3 6", "counts", {"header": True}, [(1, 2, 5), (2, 3, 6)]),
        ("0,1\n7,8", "pandas", {"header": True}, [(7, 8)]),
        ("0,1,2\n1,2,5", "pandas", {"header": False}, [(0, 1, 2), (1, 2, 5)]),
        ("1 2 3\n2 3\n3", "adjacency list", {"format": "adjlist"}, [(1, 2), (1, 3), (2, 3)]),
        ("a b c\nb c d", "adjacency list", {"format": "adjlist"}, ["ab", "ac", "bc", "bd"]),
        ("1 2 1700000000\n2 3 1700000099", "timestamps", {"weight": False}, [(1, 2), (2, 3)]),
        (
            "0,a,b,5\n1,b,c,6",
            "number the rows",
            {"source": "2", "target": "3", "weight": "4"},
            [("a", "b", 5), ("b", "c", 6)],
        ),
        ("1 2 1700000000123", "timestamps", {"weight": "3"}, [(1, 2, 1_700_000_000_123)]),
        ("u,v,time\n1,2,08:15:00", "timestamps", {"weight": "time"}, [(1, 2, 29_700)]),
        (
            "1,2,5,9\n2,3,6,9\n3,4,7,9\n4,1,8,9",
            "edges or a matrix",
            {"format": "edgelist", "weight": "3"},
            [(1, 2, 5), (2, 3, 6), (3, 4, 7), (4, 1, 8)],
        ),
        ("0,2,0\n0,0,3\n0,0,0", "edges or a matrix", {"format": "matrix"}, [(0, 1, 2), (1, 2, 3)]),
    ],
)
def test_a_file_of_two_meanings_draws_a_question_that_an_option_settles(
    read, content, question, remedy, edges
):
    with pytest.raises(InvalidGraph, match=question):
        read(content, **ONE_WAY)
    assert read(content, **ONE_WAY, **remedy) == one_way(*map(tuple, edges))


@pytest.mark.parametrize(
    ("content", "edges"),
    [
        ("3 2\n1 2 5\n2 3 6", [(1, 2, 5), (2, 3, 6)]),
        ("3 2 1 3\n1 2 5\n2 3 6", [(1, 2, 5), (2, 3, 6)]),
        ("0: [1, 2]\n1: [2]\n2: []", [(0, 1), (0, 2), (1, 2)]),
        ("#a,#b\n#b,#c", [("#a", "#b"), ("#b", "#c")]),
        ('"from" "to" "km"\n"1" "a" "b" 5\n"2" "b" "c" 6', [("a", "b", 5), ("b", "c", 6)]),
        ("1,2,3\n0,4,0\n4,0,6\n0,6,0", [(1, 2, 4), (2, 1, 4), (2, 3, 6), (3, 2, 6)]),
        ("u,v,travel_time\n1,2,0:05:00", [(1, 2, 300)]),
        ("u,v\ne\u0301,b", [("\u00e9", "b")]),
        ("1 2 {'weight': 3, 'old': {'weight': 9}}", [(1, 2, 3)]),
        pytest.param("u,v" + "," * 16_000 + "\n1,2" + "," * 16_000, [(1, 2)], id="empty columns"),
        ("3 1\n1 2\n2 3", [(3, 1), (1, 2), (2, 3)]),
        ("0,1\n1,2\n2,3", [(0, 1), (1, 2), (2, 3)]),
        ("0 1 2\n1 2 5", [(0, 1, 2), (1, 2, 5)]),
        ("0,1,2\na,b,5", [("a", "b", 5)]),
        (",0,1,2\n" + "".join(f"{n},7,8,5\n" for n in range(4)), [(7, 8, 5)] * 4),
        ("a: b c\nb: c d\n", ["ab", "ac", "bc", "bd"]),
        ("u,v,cost\n1,2,1700000000", [(1, 2, 1_700_000_000)]),
        ("# 2 Dock,a,1\na,# 2 Dock,2", [("# 2 Dock", "a", 1), ("a", "# 2 Dock", 2)]),
        (
            'u,v,w\n"# 2 Dock",a,1\n# a,b,3\n# so, it goes, on\nb,a,2',
            [("# 2 Dock", "a", 1), ("b", "a", 2)],
        ),
        ('u,v,w\r\n"a\r\n# b,c,1",d,1\r\nd, "e, f",2', [("a\n# b,c,1", "d", 1), ("d", "e, f", 2)]),
    ],
)
def test_a_file_of_one_meaning_draws_no_question(read, content, edges):
    assert read(content, **ONE_WAY) == one_way(*map(tuple, edges))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("u,v,w\n# 2 Dock,a,1\na,b,2", "line 2.*comment or a row"),
        ("u,v,w\na,b,2\n# 2 Dock,Shed,4", "line 3.*comment or a row"),
        ("# 2 Dock,a\na,b\nb,c", "line 1.*comment or a row"),
        ("a: b(5) c(9)\nb: c(1)", r"line 1.*'b\(5\)'"),
        ('u,v,w\na,"b,1\nc,d,2\ne,"f",3', "line 2.*quote"),
        ('Roads\n\nu,v,w\n"a\nb\nc",d,1\n# note\nd,e,far', "line 8.*far"),
    ],
)
def test_a_fault_is_placed_on_its_own_line(read, content, cause):
    with pytest.raises(InvalidGraph, match=cause):
        read(content, **ONE_WAY)
