"""The changes of `qroute update`, as they are typed in options or listed in a file."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from qroute import InvalidRequest, UnknownNode
from qroute.errors import quoted
from qroute.graph import Label
from qroute.graph.points import DEFAULT_RADIUS
from qroute_service.cli.change_file import EDGE_ACTIONS, NODE_ACTIONS, Change, read_changes
from qroute_service.cli.node_picker import NodePicker
from qroute_service.cli.options import Encoding, Radius, option
from qroute_service.node_finder import label_for
from qroute_service.point_text import parse_point

_NAMED_WEIGHT = re.compile(r"\s*(.+?)\s*=([^=,]*)(?:,|$)")


def _change(help: str, metavar: str) -> Any:
    return option(help=help, metavar=metavar, panel="Changes (each can be repeated)")


_SET = "Set a weight. W is a number, inf to bar the edge, or NAME=NUMBER,NAME=NUMBER."
_TURN = "Charge W for passing A, B and C in a row; inf bans it. B may be several: 'B1 -> B2'."


@dataclass(frozen=True)
class ChangeOptions:
    close: Annotated[list[tuple[str, str]] | None, _change("Close an edge.", "U V")] = None
    reopen: Annotated[list[tuple[str, str]] | None, _change("Reopen an edge.", "U V")] = None
    remove: Annotated[list[tuple[str, str]] | None, _change("Remove an edge.", "U V")] = None
    weight: Annotated[list[tuple[str, str, str]] | None, _change(_SET, "U V W")] = None
    add: Annotated[list[tuple[str, str, str]] | None, _change("Add an edge.", "U V W")] = None
    close_id: Annotated[list[str] | None, _change("Close an edge by its id.", "ID")] = None
    reopen_id: Annotated[list[str] | None, _change("Reopen an edge by its id.", "ID")] = None
    remove_id: Annotated[list[str] | None, _change("Remove an edge by its id.", "ID")] = None
    weight_id: Annotated[list[tuple[str, str]] | None, _change("Weigh it by id.", "ID W")] = None
    close_at: Annotated[list[str] | None, _change("Close the edge there.", "POINT")] = None
    reopen_at: Annotated[list[str] | None, _change("Reopen the edge there.", "POINT")] = None
    remove_at: Annotated[list[str] | None, _change("Remove the edge there.", "POINT")] = None
    weight_at: Annotated[list[tuple[str, str]] | None, _change("Weigh it.", "POINT W")] = None
    close_node: Annotated[list[str] | None, _change("Let nobody enter a node.", "NODE")] = None
    reopen_node: Annotated[list[str] | None, _change("Reopen a node.", "NODE")] = None
    turn: Annotated[list[tuple[str, str, str, str]] | None, _change(_TURN, "A B C W")] = None
    remove_turn: Annotated[
        list[tuple[str, str, str]] | None, _change("Remove a turn rule.", "A B C")
    ] = None
    position: Annotated[list[tuple[str, str]] | None, _change("Place a node.", "NODE POINT")] = None
    changes: Annotated[list[Path] | None, _change("Read changes from a CSV file.", "FILE")] = None
    u_turn: Annotated[str | None, option(help="Set the cost of any U-turn.", metavar="W")] = None
    default_weight: Annotated[
        str | None, option(help="Go by this weight from now on, such as learned.", metavar="NAME")
    ] = None
    forget: Annotated[bool, option("--forget", help="Drop all that trips have taught.")] = False
    radius: Radius = DEFAULT_RADIUS
    encoding: Encoding = None

    def arguments(self, picker: NodePicker) -> dict[str, Any]:
        """The changes as `Client.update` takes them."""
        found = []
        for path in self.changes or ():
            found += read_changes(path, self.encoding, picker.nodes.graph)
        found += [Change("weight", weight=_typed(w), id=id_) for id_, w in self.weight_id or ()]
        found += [Change("weight", weight=_typed(w), point=at) for at, w in self.weight_at or ()]
        for action in EDGE_ACTIONS:
            edges = getattr(self, action) or ()
            found += [Change(action, u, v, _typed(w[0]) if w else None) for u, v, *w in edges]
        for action in ("close", "reopen", "remove"):
            found += [Change(action, id=id_) for id_ in getattr(self, f"{action}_id") or ()]
            found += [Change(action, point=at) for at in getattr(self, f"{action}_at") or ()]
        for action in NODE_ACTIONS:
            found += [Change(action, node) for node in getattr(self, action) or ()]
        found += [Change("turn", a, c, _typed(w), via=b) for a, b, c, w in self.turn or ()]
        found += [Change("remove_turn", a, c, via=b) for a, b, c in self.remove_turn or ()]
        found += [Change("position", node, point=at) for node, at in self.position or ()]
        if self.u_turn is not None:
            found.append(Change("u_turn", weight=_typed(self.u_turn)))
        settings = {name: getattr(self, name) for name in ("radius", "default_weight", "forget")}
        return _arguments(found, picker) | settings


def _typed(text: str) -> float | dict[str, float]:
    def number(text: str) -> float:
        if math.isinf(value := float(text)) and "inf" not in text.lower():
            raise ValueError
        return value

    try:
        if "=" not in text or _NAMED_WEIGHT.sub("", text):
            return number(text)
        pairs = _NAMED_WEIGHT.findall(text)
        if len(named := {name: number(value) for name, value in pairs}) == len(pairs):
            return named
    except ValueError:
        pass
    raise InvalidRequest(
        f"{quoted(text)} is not a weight; give a number, inf, or each name once, as in "
        "seconds=30,metres=80"
    )


def _arguments(changes: Iterable[Change], picker: NodePicker) -> dict[str, Any]:
    arguments: dict[str, Any] = defaultdict(list)
    nodes = picker.nodes
    labels, ids = nodes.graph.labels, nodes.graph.topology.ids
    added: set[str] = set()

    def node(text: str) -> Label:
        is_new = text in added and not nodes.point(text)
        return label_for(text, labels) if is_new else picker.node(text)

    def edge(change: Change) -> Any:
        if change.id:
            return label_for(change.id, ids)
        if change.source or change.target:
            return node(change.source), node(change.target)
        return parse_point(change.point)

    def turn(change: Change) -> tuple[Label, ...]:
        is_one = change.via in added or nodes.known(change.via) is not None
        via = [change.via] if is_one else map(str.strip, change.via.split("->"))
        return tuple(map(node, (change.source, *via, change.target)))

    for change in sorted(changes, key=lambda change: change.action != "add"):
        action, source, target, weight = change[:4]
        try:
            if action == "add":
                added |= {source, target}
                edge_id = label_for(change.id, ids) if change.id else None
                arguments["add"].append((node(source), node(target), weight, edge_id))
            elif action in NODE_ACTIONS:
                arguments[f"{action}s"].append(nodes.point(source) or node(source))
            elif action == "weight":
                arguments["weights"].append((edge(change), weight))
            elif action == "turn":
                arguments["turns"].append((turn(change), weight))
            elif action == "remove_turn":
                arguments["remove_turns"].append(turn(change))
            elif action == "u_turn":
                if arguments.setdefault("u_turn", weight) != weight:
                    raise InvalidRequest("a U-turn is given two costs")
            elif action == "position":
                arguments["positions"].append((node(source), parse_point(change.point)))
            else:
                arguments[action].append(edge(change))
        except (UnknownNode, InvalidRequest) as error:
            raise type(error)(f"{change.place}{error}") from None
    return dict(arguments)
