"""The commands that edit a named graph, and list its closures."""

from typing import Annotated, Any

import typer

from qroute import Closure, InvalidRequest, Point
from qroute.graph.labels import spelled
from qroute_service.cli import terminal
from qroute_service.cli.changes import ChangeOptions
from qroute_service.cli.graphs import Expected, Stored, print_hash
from qroute_service.cli.node_picker import NodePicker
from qroute_service.cli.options import Service, option
from qroute_service.documents import closure_document
from qroute_service.node_finder import NodeFinder


def update(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The name of a stored graph.")],
    changes: ChangeOptions,
    service: Service,
    reason: Annotated[
        str, option(help="Of what is closed or reopened. Other reasons keep it closed.")
    ] = "",
    expected: Expected = None,
    request_id: Annotated[
        str | None, option(help="Makes a retry within a day change nothing.", metavar="ID")
    ] = None,
) -> None:
    """Edit a named graph, all or nothing, and print the hash of the new version."""
    if changes == ChangeOptions(encoding=changes.encoding, radius=changes.radius):
        raise InvalidRequest("give a change, such as --close U V or --changes FILE")
    with service.client() as client:
        picker = NodePicker(NodeFinder.of(client.get_graph(name)), changes.radius)
        arguments = changes.arguments(picker)
        graph_hash = client.update(
            name, **arguments, reason=reason, expected=expected, request_id=request_id
        )
        if arguments.keys() & {"reopen", "reopen_nodes"}:
            _say_still_closed(client.closures(name), arguments, picker)
    print_hash(graph_hash, service)


def _say_still_closed(found: list[Closure], arguments: dict[str, Any], picker: NodePicker) -> None:
    edges, nodes = (set(arguments.get(name, ())) for name in ("reopen", "reopen_nodes"))
    edges |= {ends for at in edges if isinstance(at, Point) for ends in picker.edges_at(at)}
    nodes |= {picker.node_at(at) for at in nodes if isinstance(at, Point)}
    directed = picker.nodes.graph.directed
    edges |= {edge[::-1] for edge in edges if isinstance(edge, tuple) and not directed}
    for closure in found:
        if closure.node in nodes or edges & {closure.edge, closure.edge_id}:
            terminal.say(f"Still closed: {closure}, for {_reasons(closure)}")


def closures(graph: Stored, service: Service) -> None:
    """List what is closed, and why."""
    with service.client() as client:
        found = client.closures(graph)
    if service.as_json:
        terminal.print_json({"closures": list(map(closure_document, found))})
        return
    rows = [["SOURCE", "TARGET", "ID", "NODE", "REASONS"]]
    for closure in found:
        labels = *(closure.edge or (None, None)), closure.edge_id, closure.node
        rows.append([*("-" if x is None else spelled(x) for x in labels), _reasons(closure)])
    terminal.print_table(rows)


def _reasons(closure: Closure) -> str:
    return ", ".join(reason or "(no reason)" for reason in closure.reasons)
