"""Reading and hashing the large graph. The peers only parse, except for NetworkX.

The street names are simulated.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks.timing import compare, comparisons, race
from qroute import read_graph

MEASURE = """
import os, sys, time
from tests.support.processes import megabytes
from tests.support.shapes import EXAMPLE
from qroute import read_graph
read_graph(EXAMPLE)
before, began = megabytes(os.getpid()), time.perf_counter()
read_graph(sys.argv[1], directed=True).hash
print(time.perf_counter() - began, megabytes(os.getpid(), "VmHWM") - before)
"""
WORKBOOK_ROWS, NETWORKX_ROWS = 20_000, 100_000


def edges(graph, copies=1):
    """The graph with simulated street names, or several copies of it side by side."""
    ends = graph.topology.sources, graph.topology.targets
    shifts = 1 + graph.node_count * np.arange(copies)[:, None]
    kinds = ("Street", "Avenue", "Plaza Peña", "Road, East")
    names = np.array([f"West {n} {kinds[n % 4]}" for n in range(10_000)], object)
    table = pd.DataFrame(
        {"source": (ends[0] + shifts).ravel(), "target": (ends[1] + shifts).ravel()}
    )
    table["length"] = np.tile(graph.weight().values.astype(np.int64), copies)
    table["name"] = names[table["source"] // 20 % len(names)]
    return table


def write_dimacs(table, path):
    with path.open("w") as file:
        file.write(f"p sp {table[['source', 'target']].max().max()} {len(table)}\n")
        table.assign(tag="a")[["tag", "source", "target", "length"]].to_csv(
            file, sep=" ", header=False, index=False
        )


def write_csv(table, path):
    table.to_csv(path, index=False)


def run(large, _):
    table = edges(large.graph)
    bare, rows = table.drop(columns="name"), table[:WORKBOOK_ROWS]
    as_text = bare.assign(
        source="n" + bare["source"].astype(str), target="n" + bare["target"].astype(str)
    )
    peer = nx.from_pandas_edgelist(
        bare[:NETWORKX_ROWS], edge_attr="length", create_using=nx.DiGraph
    )
    by_nx = partial(nx.read_edgelist, create_using=nx.DiGraph)
    cases = [
        ("DIMACS", partial(write_dimacs, bare), partial(pd.read_csv, sep=" ", skiprows=1)),
        ("CSV", partial(write_csv, bare), pd.read_csv),
        ("CSV with street names", partial(write_csv, table), pd.read_csv),
        ("CSV with text for nodes", partial(write_csv, as_text), pd.read_csv),
        ("Parquet with street names", table.to_parquet, pd.read_parquet),
        (
            f"Excel, {len(rows):,} rows",
            partial(rows.to_excel, index=False, engine="openpyxl"),
            pd.read_excel,
        ),
        (f"NetworkX edge list, {NETWORKX_ROWS:,} rows", partial(nx.write_edgelist, peer), by_nx),
    ]
    comparisons()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "graph")
        for work, write, read in cases:
            write(path)
            is_slow = read in (by_nx, pd.read_excel)
            ours, theirs = race([path] * (3 if is_slow else 9), _hashed, partial(_size, read))
            assert ours.results[0].edge_count - theirs.results[0] in (0, 1)  # pandas takes a header
            if len(table) == ours.results[0].edge_count and "text" not in work:
                assert (
                    ours.results[0].weight().values.tolist() == large.graph.weight().values.tolist()
                )
            compare(work, ours.median, "NetworkX" if read is by_nx else "pandas", theirs.median)
        print()
        for work, write in (("DIMACS", write_dimacs), ("CSV with street names", write_csv)):
            one, ten = (_cost(write, edges(large.graph, copies), path) for copies in (1, 10))
            time, memory = ten / one
            print(
                f"- {work} at ten times the size takes {time:.1f} times the time, "
                f"and {memory:.1f} times the {one[1]:.0f} MB of memory."
            )


def _hashed(path):
    graph = read_graph(path, directed=True)
    assert graph.hash
    return graph


def _size(read, path):
    found = read(path)
    return found.number_of_edges() if isinstance(found, nx.Graph) else len(found)


def _cost(write, table, path):
    """Seconds and megabytes, each time in a new process."""
    write(table, path)
    runs = [subprocess.check_output([sys.executable, "-c", MEASURE, path]).split() for _ in "123"]
    return np.median(np.array(runs, float), axis=0)
