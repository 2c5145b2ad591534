import contextlib
import csv
import gzip
import io
import json
import math
import random
import tracemalloc

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io as scipy_io
from scipy import sparse

from qroute import Graph, InvalidGraph, LimitExceeded, read_graph
from tests.support.oracle import Sample, close_to, samples

NAMES = ["Zürich", "東京", "a, b", "St. Paul's", 'the "bay"', "007", "x;y", "Αθήνα"]
TRIANGLE = Graph.from_edges([("a", "b", 1.5), ("b", "c", 2), ("a", "c", 4)], directed=True)


def as_networkx(sample):
    peer = nx.MultiDiGraph() if sample.directed else nx.MultiGraph()
    peer.add_nodes_from(sample.nodes)
    peer.add_weighted_edges_from(edge[:3] for edge in sample.edges)
    return peer


def lightest(sample):
    """The weight of each pair of nodes, for the formats that have no parallel edges."""
    edges = sorted(sample.networkx().edges(data="weight"), key=lambda edge: -edge[2])
    return {(u, v): weight for u, v, weight in edges}


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def gephi(sample, delimiter=","):
    kind = "Directed" if sample.directed else "Undirected"
    rows = [(u, v, kind, weight) for u, v, weight, _ in sample.edges]
    return table([("Source", "Target", "Type", "Weight"), *rows], delimiter)


def snap(sample):
    lines = [f"# {'Directed' if sample.directed else 'Undirected'} graph"]
    return "\n".join(lines + [f"{u} {v} {weight}" for u, v, weight, _ in sample.edges])


def pgrouting(sample):
    rows = [(id_, u, v, w, -1 if sample.directed else w) for u, v, w, id_ in sample.edges]
    return table([("id", "source", "target", "cost", "reverse_cost"), *rows])


def adjacency(sample):
    weights, nodes = lightest(sample), sample.nodes
    return table(
        [["node", *nodes]] + [[u, *(weights.get((u, v), "") for v in nodes)] for u in nodes]
    )


def dimacs(sample):
    arcs = [f"a {u} {v} {weight}" for u, v, weight in sample.networkx().edges(data="weight")]
    return "\n".join(["c made up", f"p sp {max(sample.nodes)} {len(arcs)}", *arcs])


def matrix_market(sample):
    weights, size, text = lightest(sample), max(sample.nodes), io.BytesIO()
    cells = ([u - 1 for u, _ in weights], [v - 1 for _, v in weights])
    matrix = sparse.coo_array(([*map(float, weights.values())], cells), (size, size))
    scipy_io.mmwrite(text, matrix, symmetry="general")
    return text.getvalue().decode()


def gml(sample):
    nodes = [f"node [ id {node} ]" for node in sample.nodes]
    edges = [f"edge [ source {u} target {v} weight {w} ]" for u, v, w, _ in sample.edges]
    return "\n".join([f"graph [ directed {int(sample.directed)}", *nodes, *edges, "]"])


NUMBERED = {"snap.txt": snap, "a.gr": dimacs, "a.mtx": matrix_market, "a.gml": gml}
NAMED = {
    "gephi.csv": gephi,
    "gephi.tsv": lambda sample: gephi(sample, "\t"),
    "pgrouting.csv": pgrouting,
    "adjacency.csv": adjacency,
    "a.graphml": lambda sample: "\n".join(nx.generate_graphml(as_networkx(sample))),
    "a.json": lambda sample: json.dumps(nx.node_link_data(as_networkx(sample), edges="links")),
}
WRITERS = NUMBERED | NAMED


@pytest.mark.parametrize("name", WRITERS)
@given(data=st.data(), zipped=st.booleans())
def test_a_random_graph_reads_back_to_the_same_costs(read, name, data, zipped):
    labels = data.draw(st.sampled_from([range(1, 9)] + [NAMES] * (name in NAMED)))
    weights = st.sampled_from([1, 2, 0.5, 17.25] + [0] * (name != "adjacency.csv"))
    sample = data.draw(
        samples(list(labels), weights).filter(lambda s: len(s.nodes) > 1 and len(s.edges) > 1)
    )
    content = WRITERS[name](sample).encode()
    # A matrix that fills one side of its diagonal could be a table of distances.
    options = {"directed": True} if name == "adjacency.csv" and sample.directed else {}
    graph = read(gzip.compress(content) if zipped else content, name + ".gz" * zipped, **options)

    labels, topology = list(graph.labels), graph.topology
    rows = enumerate(zip(topology.sources, topology.targets, graph.weight().values, strict=True))
    edges = [(labels[u], labels[v], weight, id_) for id_, (u, v, weight) in rows]
    found = Sample(labels, edges, graph.directed).costs()
    for (u, v), cost in sample.costs().items():
        assert found.get((u, v), 0 if u == v else math.inf) == close_to(cost)


@pytest.mark.parametrize("name", [*WRITERS, "a.map", "a.csv.gz"])
def test_a_mutated_file_gives_a_graph_or_invalid_graph(read, name):
    sample = Sample([1, 2, 3], [(1, 2, 1.5, 0), (2, 3, 2, 1), (3, 1, 4, 2)], directed=True)
    others = {
        "a.map": b"type octile\nheight 2\nwidth 3\nmap\n..@\n...\n",
        "a.csv.gz": gzip.compress(gephi(sample).encode(), mtime=0),
    }
    clean = others.get(name) or WRITERS[name](sample).encode()
    junk = [*(bytes([c]) for c in b'\0\xff\n\r\t ,;"[]{}<>-.9e&#'), b"nan", b"null", b"1e999", b""]
    rng, outcomes = random.Random(name), set()
    for _ in range(400):
        content = bytearray(clean)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice([0, 0, 1, 1, 4, 30])] = rng.choice(junk)
        try:
            outcomes.add(type(read(bytes(content), name)))
        except InvalidGraph:
            outcomes.add(InvalidGraph)
    assert outcomes == {Graph, InvalidGraph}


@pytest.mark.parametrize(
    "content",
    [
        "a,b,1.5\nb,c,2\na,c,4",
        "a b 1.5\nb   c 2\n\ta c 4\n",
        "\ufeffsource,target,weight\r\na,b,1.5\r\nb,c,2\r\na,c,4\r\n",
        "source,target,weight\ra,b,1.5\rb,c,2\ra,c,4\r",
        " FROM , To , Distance (km) \n a , b , 1.5\n\n,,\nb,c,2,\na,c,4\n\n",
        'Our roads,,\n\nsource,target,cost\n"a","b","1.5"\nb,c,2\na,c,4',
        "Source;Target;Length\na;b;1,5\nb;c;2\na;c;4,0\n",
        "time\tto\tfrom\n1.5\tb\ta\n2\tc\tb\n4\tc\ta\n",
        ",a,b,c\na,,1.5,4\nb,,,2\nc,,,\n",
        ",c,a,b\na,4,0,1.5\nb,2,0,0\nc,0,0,0\n",
    ],
)
def test_a_table_as_people_save_it(read, content):
    assert read(content, directed=True).hash == TRIANGLE.hash


def test_columns_can_be_named(read):
    content = "up,down,km,toll\na,b,1.5,0\nb,c,2,0\na,c,4,9\n"
    graph = read(content, directed=True, source="up", target="DOWN", weight="km")
    assert graph.hash == TRIANGLE.hash
    hops = read(content, directed=True, source="up", target="down", weight=False)
    assert hops.weight().values.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("content", "labels"),
    [("1,2\n2,1", [1, 2]), ("007,2\n2,007", ["007", "2"]), ("1.5,2\n2,1.5", ["1.5", "2"])],
)
def test_labels_are_integers_only_if_all_are_plain(read, content, labels):
    assert list(read(f"from,to\n{content}").labels) == labels


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b,1\nb,c,2", "--directed.*--undirected"),
        ("source,target,cost,time\na,b,1,2\nb,a,1,2", "--weight"),
        ("source,target,lanes\na,b,2\nb,a,2", "--weight.*--unweighted"),
        ("source,target,weight\na,b,1\nb,a,", "line 3"),
        ("source,target,weight\na,b,1\nb,a,-2", "line 3.*negative"),
        ("source,target,weight\na,b,1\nb,a,far", "line 3.*far"),
        ("source,target,weight\na,b,1,5\nb,a,1,5", "line 2"),
        ("source,target\nZürich,Bern".encode("latin-1"), "UTF-8"),
        ("", "no edges|empty"),
        ("p sp 2 5\na 1 2 1\n", "5"),
        ("p sp 2 1\narc 1 2 3\n", "line 2: expected 'a SOURCE"),
        ("p sp 2 1\nA 1 2 3\n", "line 2: expected 'a SOURCE"),
        ("digraph { a -> b }", "Graphviz"),
    ],
)
def test_a_doubtful_or_bad_file_names_the_cause(read, content, cause):
    with pytest.raises(InvalidGraph, match=cause):
        read(content)


@pytest.mark.parametrize(
    "content", ["p sp 3 0\n", "%%MatrixMarket matrix coordinate real general\n3 3 0\n"]
)
def test_a_file_may_declare_nodes_and_no_edges(read, content):
    assert read(content) == Graph.from_edges([], directed=True, nodes=[1, 2, 3])


def test_matrix_market_of_unsigned_integers(read):
    content = "%%MatrixMarket matrix coordinate unsigned-integer general\n2 2 1\n1 2 7\n"
    assert read(content) == Graph.from_edges([(1, 2, 7)], directed=True)


def test_d3_links_that_could_be_ids_or_positions_are_ids_unless_told(read):
    content = json.dumps({"nodes": [{"id": 1}, {"id": 0}], "links": [{"source": 0, "target": 1}]})
    assert read(content, directed=True) == Graph.from_edges([(0, 1)], directed=True)
    assert read(content, directed=True, format="d3") == Graph.from_edges([(1, 0)], directed=True)


def test_a_large_table_is_the_same_when_a_late_row_is_untidy(read):
    rows = [(n, n + 1, n % 7) for n in range(150_000)]
    clean = table(
        [("source", "target", "km", "name"), *((*row, "a\nb" * (row[0] % 2)) for row in rows)]
    )
    expected = Graph.from_edges(rows, directed=True)
    assert read(clean, directed=True) == expected
    assert read(clean.replace("a\nb", "ab") + " , ,,\n# the end\n", directed=True) == expected


@pytest.mark.parametrize("before", range(1, 5))
def test_a_quoted_cell_may_span_two_blocks_of_the_parser(read, before):
    rows = "1,2,3,x\n" * ((1 << 17) - before - 1)  # these end just short of a megabyte
    content = "u,v,w,n\n" + rows + '1,2,3,"\n' + "5,6,7,y\n" * 5 + '5,6,7,y"\n' + rows
    assert list(read(content, directed=True).labels) == [1, 2]


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidGraph, match=r"gone\.csv"):
        read_graph(tmp_path / "gone.csv")


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.gr", lambda: "p sp 99999999999 1\na 1 2 1"),
        ("a.gr", lambda: "p sp 90000000 1\na 1 2 1"),
        ("a.gr", lambda: "p sp 2 90000000\na 1 2 1"),
        ("a.mtx", lambda: "%%MatrixMarket matrix coordinate real general\n2 2 90000000\n1 2 1"),
        ("a.mtx", lambda: "%%MatrixMarket matrix array real general\n9000 9000\n1"),
        ("a.map", lambda: "type octile\nheight 9000\nwidth 9000\nmap\n.."),
        ("a.csv", lambda: "1," * 10_000 + "\n" + "1,2\n" * 100_000),
        ("a.metis", lambda: "90000000 1\n2\n1\n"),
        ("a.graphml", lambda: f'<!DOCTYPE g [<!ENTITY e0 "x">{ENTITIES}]><graphml>&e9;</graphml>'),
    ],
)
def test_a_file_that_asks_for_too_much_is_refused_in_bounded_memory(read, name, content):
    data = content()
    with contextlib.ExitStack() as stack:
        tracemalloc.start()
        stack.callback(tracemalloc.stop)
        with pytest.raises((InvalidGraph, LimitExceeded)):
            read(data, name, directed=True)
        assert tracemalloc.get_traced_memory()[1] < 100e6
