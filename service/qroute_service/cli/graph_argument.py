"""The GRAPH of a query command, and the client that is asked about it."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from qroute import Client, Graph, InvalidGraph, InvalidRequest, UnknownGraph, UnknownNode
from qroute.errors import quoted
from qroute.graph import Label
from qroute.graph.points import DEFAULT_RADIUS, Waypoint
from qroute.queries import Answer, Query
from qroute_service.cli import terminal
from qroute_service.cli.node_picker import NodePicker
from qroute_service.cli.options import Answering, File, Radius, Service, option
from qroute_service.documents import job_document
from qroute_service.node_finder import NodeFinder, label_for
from qroute_service.point_text import parse_point


def _avoid(help: str, metavar: str) -> Any:
    return option(help=help, metavar=metavar, panel="Avoid (each can be repeated)")


@dataclass(frozen=True)
class QueryOptions(File):
    """What every query command takes."""

    avoid_node: Annotated[list[str] | None, _avoid("Do not enter it.", "NODE")] = None
    avoid_edge: Annotated[list[tuple[str, str]] | None, _avoid("Do not take it.", "U V")] = None
    avoid_edge_id: Annotated[list[str] | None, _avoid("The same, by id.", "ID")] = None
    avoid_edge_at: Annotated[
        list[str] | None, _avoid("The same, by a point on it, in both directions.", "POINT")
    ] = None
    radius: Radius = DEFAULT_RADIUS

    def with_weight(self, name: str | None) -> QueryOptions:
        """The options that also read this weight from a file, after those that are named."""
        if name is None or not self.weight or name in self.weight:
            return self
        return replace(self, weight=[*self.weight, name])


@dataclass(frozen=True)
class OpenGraph:
    client: Client
    service: Answering
    options: QueryOptions
    graph: Graph | str
    nodes: NodeFinder
    weight_names: Sequence[str]
    weight: str | None = None
    default_goal: Label | None = None

    def stop(self, text: str | None, role: str) -> Waypoint:
        """What was typed for `--<role>`. At a terminal, ask for one that is missing."""
        if text is not None:
            return self.nodes.stop(text)
        if role == "goal" and self.default_goal is not None:
            return self.default_goal
        if not terminal.can_ask():
            raise InvalidRequest(f"give --{role}")
        while True:
            text = terminal.ask(f"{role.title()} node:")
            try:
                return self.nodes.point(text) or self.nodes.checked(text)
            except (UnknownNode, InvalidRequest) as error:
                terminal.say(str(error))

    @cached_property
    def shared_fields(self) -> dict[str, Any]:
        """The fields that every kind of query has."""
        nodes, options = self.nodes, self.options
        node = NodePicker(nodes, options.radius).node
        edges: list[Any] = [(node(u), node(v)) for u, v in options.avoid_edge or ()]
        edges += map(parse_point, options.avoid_edge_at or ())
        edges += [label_for(text, nodes.graph.topology.ids) for text in options.avoid_edge_id or ()]
        return {
            "weight": self.weight,
            "avoid_nodes": list(map(nodes.stop, options.avoid_node or ())),
            "avoid_edges": edges,
            "radius": options.radius,
        }

    def query[Q: Query](self, kind: type[Q], **fields: Any) -> Q:
        return kind(**fields, **self.shared_fields)

    def ask(self, query: Query, work: str) -> Answer:
        with terminal.progress(work) as on_progress:
            answer = self.client.ask(
                self.graph, query, timeout=self.service.patience, on_progress=on_progress
            )
            if isinstance(self.graph, Graph) and self.service.url:
                # This caches the graph in Redis, so that the answer's hash outlives the command.
                with contextlib.suppress(UnknownGraph):
                    self.client.graph_info(self.graph)
        return answer

    def submit(self, query: Query) -> None:
        submit(self.client, self.graph, query, self.service)


def submit(client: Client, graph: Graph | str, query: Query, service: Service) -> None:
    """Queue a query, and print its job."""
    with terminal.progress("Submitting"):
        job = client.submit_query(graph, query)
    if service.as_json:
        state = job.state()
        terminal.print_json(job_document(job.id, state.status, state.progress))
    else:
        terminal.show(job.id)


@contextlib.contextmanager
def open_graph(
    ref: str, options: QueryOptions, service: Answering, *, wait: bool
) -> Iterator[OpenGraph]:
    """`ref` is a file if there is one by that name, and otherwise a stored hash or name."""
    if not wait:
        service.required_url()
    if is_file(ref):
        graph = options.read(Path(ref))
        _check_geojson(service, has_positions=graph.geometry is not None)
        with service.client(in_process=wait) as client:
            yield OpenGraph(
                client, service, options, graph, NodeFinder.of(graph), graph.weight_names
            )
        return
    missing = f"there is no file {quoted(ref)}"
    if not service.url:
        raise InvalidGraph(f"{missing}; a stored graph needs --redis-url or QROUTE_REDIS_URL")
    if options.needs_file:
        raise InvalidRequest(f"{missing}, and the options for reading one fit no stored graph")
    if len(weights := options.weight or []) > 1:
        raise InvalidRequest("a stored graph takes one --weight, which the query goes by")
    with service.client() as client:
        try:
            info = client.graph_info(ref)
        except UnknownGraph as error:
            raise UnknownGraph(f"{missing}, and {error}") from None
        _check_geojson(service, has_positions=info.has_positions)
        nodes = NodeFinder(info.label_kinds, lambda: client.get_graph(ref))
        weight = weights[0] if weights else None
        try:
            yield OpenGraph(
                client, service, options, ref, nodes, info.weight_names, weight, info.goal
            )
        except UnknownNode:
            nodes.recheck()
            raise


def _check_geojson(service: Answering, *, has_positions: bool) -> None:
    if service.as_geojson and not has_positions:
        raise InvalidRequest("--geojson needs positions, and the graph has none; use --json")


def is_file(ref: str) -> bool:
    with contextlib.suppress(OSError):  # a name may be too long for a path
        return Path(ref).exists() and not Path(ref).is_dir()
    return False
