"""The groups of options that several commands share, and what each group does."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from qroute import Client, Graph, InvalidRequest, Sampling, Sweep
from qroute.callers import Priority
from qroute.errors import counted
from qroute.formats import FORMATS, DirectionNeeded, Options, Reading, read_file
from qroute.settings import Settings
from qroute_service.cli import terminal
from qroute_service.stack import embedded_client, new_engine


def option(*names: str, help: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, rich_help_panel=panel, metavar=metavar, show_default=False
    )


def _given(**settings: str | None) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value}


@dataclass(frozen=True)
class Redis:
    redis_url: Annotated[
        str | None, option(help="Default: QROUTE_REDIS_URL.", panel="Service", metavar="URL")
    ] = None
    namespace: Annotated[
        str | None, option(help="Default: QROUTE_NAMESPACE, or qroute.", panel="Service")
    ] = None

    @property
    def overrides(self) -> dict[str, Any]:
        return _given(redis_url=self.redis_url, namespace=self.namespace)

    @property
    def url(self) -> str | None:
        secret = Settings(**self.overrides).redis_url
        return secret.get_secret_value() if secret else None

    def required_url(self) -> str:
        if not (url := self.url):
            raise InvalidRequest("this needs a Redis: give --redis-url, or set QROUTE_REDIS_URL")
        return url


@dataclass(frozen=True)
class Service(Redis):
    timeout: Annotated[
        float | None,
        option(help="Default: 30, or none when embedded.", panel="Service", metavar="SECONDS"),
    ] = None
    as_json: Annotated[bool, option("--json", help="Print JSON, as HTTP gives it.")] = False

    @property
    def overrides(self) -> dict[str, Any]:
        return super().overrides | ({} if self.timeout is None else {"timeout": self.timeout})

    @property
    def patience(self) -> float | None:
        """How long to wait for an answer. Embedded work would be lost with the process."""
        return self.timeout if self.url or self.timeout else math.inf

    @contextlib.contextmanager
    def client(self, *, in_process: bool = False) -> Iterator[Client]:
        """`in_process` gives it an engine and, if there is no Redis, a queue of its own."""
        if in_process and not self.url:
            # Compiling, on a first run, must not count against a timeout.
            own = new_engine(preload=self.patience != math.inf, **self.overrides)
            with embedded_client(own, **self.overrides) as client:
                yield client
            return
        engine = new_engine() if in_process else None
        with Client(self.required_url(), engine=engine, **self.overrides) as client:
            yield client


@dataclass(frozen=True)
class Asking(Service):
    """For the commands that may make a job."""

    caller: Annotated[
        str | None,
        option(help="Who asks. Default: QROUTE_CALLER.", panel="Service", metavar="NAME"),
    ] = None
    priority: Annotated[
        Priority | None,
        option(help="Default: QROUTE_PRIORITY, or normal.", panel="Service"),
    ] = None

    @property
    def overrides(self) -> dict[str, Any]:
        return super().overrides | _given(caller=self.caller, priority=self.priority)


@dataclass(frozen=True)
class Answering(Asking):
    """For the commands that print an answer."""

    as_geojson: Annotated[
        bool, option("--geojson", help="Print GeoJSON, for a graph that has positions.")
    ] = False

    def __post_init__(self) -> None:
        if self.as_json and self.as_geojson:
            raise InvalidRequest("give --json or --geojson, not both")


Radius = Annotated[
    float,
    option(
        help="How far a point may be from an edge. Default: 1,000 metres, or units of a plane.",
        metavar="DISTANCE",
    ),
]
Encoding = Annotated[str | None, option(help="Of the files given. Default: UTF-8.", metavar="NAME")]


@dataclass(frozen=True)
class File:
    directed: Annotated[
        bool | None,
        option("--directed/--undirected", help="Whether edges are one-way.", panel="Graph file"),
    ] = None
    weight: Annotated[
        list[str] | None,
        option(
            help="The weight to go by: a file's column, or a stored graph's name for it. "
            "Repeat it to read more columns.",
            metavar="NAME",
        ),
    ] = None
    unweighted: Annotated[bool, option("--unweighted", help="Count hops.", panel="Graph file")] = (
        False
    )
    source: Annotated[
        str | None, option(help="The column where edges begin.", panel="Graph file")
    ] = None
    target: Annotated[
        str | None, option(help="The column where edges end.", panel="Graph file")
    ] = None
    format: Annotated[
        str | None, option(help=f"One of {', '.join(FORMATS)}.", panel="Graph file")
    ] = None
    header: Annotated[
        bool | None,
        option("--header/--no-header", help="Whether the first row is one.", panel="Graph file"),
    ] = None
    sheet: Annotated[str | None, option(help="Of a workbook.", panel="Graph file")] = None
    layer: Annotated[
        str | None, option(help="Of a GeoPackage, or of zipped shapefiles.", panel="Graph file")
    ] = None
    exact_labels: Annotated[
        bool, option("--exact-labels", help="Keep nodes that look alike apart.", panel="Graph file")
    ] = False
    profile: Annotated[
        str | None, option(help="For OpenStreetMap: car, bike or foot.", panel="Graph file")
    ] = None
    encoding: Encoding = None

    @property
    def reading(self) -> Options:
        return Options.of(vars(self))

    @property
    def needs_file(self) -> bool:
        """Whether an option is given that fits neither a stored graph nor a list of nodes."""
        return self.unweighted or replace(self.reading, weight=None, encoding=None) != Options()

    def read(self, path: Path) -> Graph:
        """Read a graph, and say how it was understood."""
        try:
            reading = self._reading(path, self.directed)
        except DirectionNeeded:
            if not terminal.can_ask():
                raise
            reading = self._reading(path, _ask_direction())
        graph, origins = reading.graph, ", ".join(reading.origins)
        terminal.say(
            f"Read {path.name} ({reading.format}): {graph.node_count:,} nodes, "
            f"{graph.edge_count:,} edges, {'directed' if graph.directed else 'undirected'}, "
            + (f"weights from {origins}" if origins else "no weights (counting hops)")
            + _map_facts(graph)
        )
        for note in reading.notes:
            terminal.say(f"Skipped {note}")
        return graph

    def _reading(self, path: Path, directed: bool | None) -> Reading:
        options = replace(self.reading, directed=directed)
        with terminal.progress(f"Reading {path.name}"):
            return read_file(path, options)


def _map_facts(graph: Graph) -> str:
    facts = []
    if graph.geometry:
        facts.append(f"positions on {'the globe' if graph.geometry.on_globe else 'a plane'}")
    if rules := len(graph.turns.first) - 1 if graph.turns else 0:
        facts.append(counted(rules, "turn rule"))
    return f"; {', '.join(facts)}" if facts else ""


def _ask_direction() -> bool:
    return terminal.confirm(
        "The file does not say which way edges run. Are they one-way (directed)?"
    )


@dataclass(frozen=True)
class Learning:
    method: Annotated[
        Literal["sweep", "sampling"],
        option(help="Prioritized sweeping (the default), or classic Q-learning.", panel="Learning"),
    ] = "sweep"
    gamma: Annotated[
        float | None, option(help="Sampling's discount. Default: 0.8.", panel="Learning")
    ] = None
    steps: Annotated[
        int | None, option(help="Sampling's steps. Default: until proven.", panel="Learning")
    ] = None
    seed: Annotated[int | None, option(help="Sampling's seed. Default: 0.", panel="Learning")] = (
        None
    )

    def __post_init__(self) -> None:
        self.chosen()  # a bad parameter should not wait for a large file to be read

    def chosen(self) -> Sweep | Sampling:
        parameters = {"gamma": self.gamma, "steps": self.steps, "seed": self.seed}
        given: dict[str, Any] = {name: v for name, v in parameters.items() if v is not None}
        if self.method == "sampling":
            return Sampling(**given)
        if given:
            raise InvalidRequest(f"--{next(iter(given))} needs --method sampling")
        return Sweep()
