"""The commands that store, list, prepare and delete graphs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from qroute import Closure, GraphInfo, PrepareQuery, UnmatchedEntries
from qroute.graph.labels import spelled
from qroute_service.cli import terminal
from qroute_service.cli.node_picker import NodePicker
from qroute_service.cli.options import Asking, File, Service, option
from qroute_service.documents import graph_document, version_document
from qroute_service.node_finder import NodeFinder

Stored = Annotated[str, typer.Argument(metavar="GRAPH", help="A hash or a name.")]
Expected = Annotated[
    str | None, option(help="Fail unless the name is at this hash.", metavar="HASH")
]


def put(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A graph file.")],
    file: File,
    service: Service,
    name: Annotated[str | None, option(help="A name that is in use moves to this graph.")] = None,
    goal: Annotated[str | None, option(help="The name's default goal.", metavar="NODE")] = None,
    expected: Expected = None,
    keep_closures: Annotated[
        bool,
        option(
            "--keep-closures/--no-keep-closures",
            help="The closures, turn rules and infinite weights of updates. Default: keep.",
        ),
    ] = True,
    keep_learned: Annotated[
        bool,
        option(
            "--keep-learned/--no-keep-learned", help="What trips taught the name. Default: keep."
        ),
    ] = True,
) -> None:
    """Store a graph until it is deleted, and print its hash."""
    dropped: list[Closure] = []
    unmatched: list[UnmatchedEntries] = []
    with service.client() as client:
        graph = file.read(path)
        default = None if goal is None else NodePicker(NodeFinder.of(graph)).node(goal)
        with terminal.progress("Uploading") as on_progress:
            graph_hash = client.put_graph(
                graph,
                name,
                goal=default,
                expected=expected,
                keep_closures=keep_closures,
                keep_learned=keep_learned,
                on_progress=on_progress,
                on_dropped=dropped.extend,
                on_unmatched=unmatched.append,
            )
    for closure in dropped:
        terminal.say(f"Not closed while the graph lacks it: {closure}")
    for entries in unmatched:
        terminal.say(f"Kept for a later upload, since nothing in this one matches: {entries}")
    print_hash(graph_hash, service, dropped, *unmatched)


def list_all(service: Service) -> None:
    """List the stored graphs."""
    with service.client() as client:
        graphs = client.graphs()
    if service.as_json:
        terminal.print_json({"graphs": [graph_document(info) for info in graphs]})
        return
    columns = ["name", "nodes", "edges", "direction", "goal", "hash"]
    rows = [[facts[column] for column in columns] for facts in map(_facts, graphs)]
    terminal.print_table([[column.upper() for column in columns], *rows])


def show(graph: Stored, service: Service) -> None:
    """Describe a stored graph."""
    with service.client() as client:
        info = client.graph_info(graph)
    if service.as_json:
        terminal.print_json(graph_document(info))
    else:
        terminal.print_table([list(fact) for fact in _facts(info).items()])


def prepare(
    graph: Stored,
    service: Asking,
    weight: Annotated[
        str | None, option(help="To customize now. Default: the first.", metavar="NAME")
    ] = None,
) -> None:
    """Wait for a graph's hierarchy, and show its size or why the graph does not suit one."""
    with service.client() as client, terminal.progress("Preparing") as on_progress:
        answer = client.ask(
            graph, PrepareQuery(weight=weight), timeout=service.patience, on_progress=on_progress
        )
    made = answer.value()
    if service.as_json:
        terminal.print_json(answer.document())
    elif made.prepared:
        size = f"{made.links:,} links, {made.triangles:,} triangles, {made.nbytes:,} bytes"
        terminal.show(f"Prepared: {size} in each engine.")
    else:
        terminal.show(f"Not prepared: {made.reason}. Searches answer its queries.")


def delete(graph: Stored, service: Service, expected: Expected = None) -> None:
    """Delete a name; or, given a hash, the graph and every name that points at it."""
    with service.client() as client:
        client.delete_graph(graph, expected=expected)


def _facts(info: GraphInfo) -> dict[str, str]:
    return {
        "name": info.name or "-",
        "hash": info.hash,
        "nodes": f"{info.node_count:,}",
        "edges": f"{info.edge_count:,}",
        "direction": "directed" if info.directed else "undirected",
        "weights": ", ".join(info.weight_names),
        "goal": "-" if info.goal is None else spelled(info.goal),
        "closed edges": f"{info.closed_edges:,}",
        "closed nodes": f"{info.closed_nodes:,}",
        "positions": "yes" if info.has_positions else "no",
        "turn rules": "yes" if info.has_turns else "no",
        "trips learned": f"{info.trips:,}",
        "prepared": "yes" if info.prepared else "no",
    }


def print_hash(
    graph_hash: str,
    service: Service,
    dropped: Sequence[Closure] = (),
    unmatched: UnmatchedEntries | None = None,
) -> None:
    if service.as_json:
        terminal.print_json(version_document(graph_hash, dropped, unmatched))
    else:
        terminal.show(graph_hash)
