"""NetworkX's lists and METIS."""

import networkx as nx
import numpy as np
import pytest

from qroute import Graph, InvalidGraph, read_graph

NAMINGS = {
    "integers": lambda n: n + 10,
    "words": lambda n: f"n{n}",
    "tuples": lambda n: (n % 3, -n),
}


@pytest.mark.parametrize("naming", NAMINGS)
@pytest.mark.parametrize("delimiter", " ,\t")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "write",
    [nx.write_edgelist, nx.write_weighted_edgelist, nx.write_adjlist, nx.write_multiline_adjlist],
)
def test_what_networkx_writes_reads_back(tmp_path, write, seed, delimiter, naming):
    peer = nx.relabel_nodes(nx.gnm_random_graph(9, 12, seed, directed=seed % 2), NAMINGS[naming])
    for i, (*_, data) in enumerate(peer.edges(data=True)):
        data.update(name="Rue d'Or, {1}: 'cost': 5", weight=np.float64(i / 2) if i % 2 else i)
    write(peer, tmp_path / "graph.txt", delimiter=delimiter)
    if "edgelist" in write.__name__:
        peer.remove_nodes_from(list(nx.isolates(peer)))
    expected = Graph.from_networkx(peer, weight=None if write is nx.write_adjlist else "weight")
    assert read_graph(tmp_path / "graph.txt", directed=peer.is_directed()) == expected


def test_a_node_with_a_space_is_not_split(read):
    with pytest.raises(InvalidGraph, match=r"line 2.*another delimiter"):
        read("a b {}\nNew York b {}", directed=True)


@pytest.mark.parametrize(
    ("content", "edges", "nodes"),
    [
        ("% a path\n4 2\n2\n1 3\n2\n\n", [(1, 2), (2, 3)], [4]),
        ("3 3\n2 3\n1 3\n1 2", [(1, 2), (1, 3), (2, 3)], []),
        ("3 1 001\r\n3 5\r\n\r\n1 5\r\n", [(1, 3, 5)], [2]),
        ("2 1 11 2\n7 7 2 5\n% a note\n8 8 1 5\n", [(1, 2, 5)], []),
    ],
)
def test_metis_is_known_by_its_contents(read, content, edges, nodes):
    assert read(content, "graph.txt") == Graph.from_edges(edges, nodes=nodes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("3 2\n2\n1 3\n", "2 edges are declared.*cut short"),
        ("3 1\n2\n3\n\n", "line 2.*opposite"),
        ("2 1\n2\n9\n", "line 3.*9 is not among"),
        ("2 1 1\n2 5\n1\n", "line 3.*lacks a weight"),
    ],
)
def test_faulty_metis_names_the_cause(read, content, cause):
    with pytest.raises(InvalidGraph, match=cause):
        read(content, format="metis")
