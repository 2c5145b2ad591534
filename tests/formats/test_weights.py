import json
import math

import networkx as nx
import pytest

from qroute import Graph, InvalidGraph

EDGES = [(1, 2, {"time": math.inf, "km": 1.5}), (2, 3, {"time": 4.0, "km": 2.0})]
PEER = nx.DiGraph(EDGES)
FILES = {
    "a.csv": "source,target,km,toll,time\n1,2,1.5,0,inf\n2,3,2,0,4\n",
    "b.csv": "From;To;Time;KM\n1;2;Infinity;1,5\n2;3;4;2\n",
    "pgrouting.csv": "source,target,cost,reverse_cost,time,km\n1,2,1,-1,∞,1.5\n3,2,-1,1,4,2\n",
    "a.graphml": "\n".join(nx.generate_graphml(PEER)),
    "a.gml": "\n".join(nx.generate_gml(PEER)),
    "a.json": json.dumps(nx.node_link_data(PEER, edges="edges")).replace("Infinity", '"Infinity"'),
}


@pytest.mark.parametrize("name", FILES)
def test_a_list_of_columns_gives_named_weights(read, name):
    graph = read(FILES[name], name, directed=True, weight=["time", "km"])
    assert graph.weight_names == ("time", "km")
    assert [weight.values.tolist() for weight in graph.weights] == [[math.inf, 4], [1.5, 2]]


def test_one_column_is_the_lone_unnamed_weight(read):
    plain = Graph.from_edges([(1, 2, 1.5), (2, 3, 2)], directed=True)
    assert read(FILES["a.csv"], directed=True, weight="km") == plain
    assert read(FILES["a.csv"], directed=True, weight=["km"]).weight_names == ("km",)


def test_edges_are_symmetric_only_if_every_weight_is(read):
    content = "source,target,time,km\n1,2,inf,5\n2,1,inf,{}\n"
    assert read(content.format(5), weight=["time", "km"]).edge_count == 2
    with pytest.raises(InvalidGraph, match="--directed"):
        read(content.format(6), weight=["time", "km"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "x y {}\n1 2 3\n4 5 6\n"),
        ("a.gr", "p sp 3 3\na 1 2 {}\na 2 3 3\na 3 1 6\n"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 {}\n2 3 3\n3 1 6\n"),
    ],
)
def test_infinity_is_a_bar_and_an_overflow_is_not(read, name, content):
    graph = read(content.format("inf"), name, directed=True)
    assert sorted(graph.weight().values) == [3, 6, math.inf]
    with pytest.raises(InvalidGraph, match="too large"):
        read(content.format("1e999"), name, directed=True)


@pytest.mark.parametrize(
    ("weight", "row", "cause"),
    [
        (["time", "miles"], "1,1", "no weight named 'miles'; there is 'time', 'km'"),
        (["time", "time"], "1,1", "twice"),
        ([], "1,1", "no weight is named"),
        (["time", "km"], "1,", "line 2: the weight 'km' of a -> b is empty"),
        (["time", "km"], "1,NaN", "line 2: the weight 'km' of a -> b is 'NaN'"),
        (["time", "km"], "-inf,1", "line 2: the weight 'time' of a -> b"),
    ],
)
def test_a_bad_column_of_weights_names_the_cause(read, weight, row, cause):
    with pytest.raises(InvalidGraph, match=cause):
        read(f"source,target,time,km\na,b,{row}\n", directed=True, weight=weight)
