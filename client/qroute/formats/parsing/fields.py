"""Obeys what the columns or attributes of edges say: their weights, direction and closures."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.errors import quoted
from qroute.formats.parsing.cells import numbers
from qroute.formats.parsing.edges import DirectionNeeded, Edges, Mask
from qroute.formats.parsing.nodes import typed
from qroute.formats.parsing.options import Options
from qroute.graph.adapters.drawings import street_field, street_names
from qroute.graph.drawing import Drawing
from qroute.graph.names import Texts
from qroute.graph.weight_fields import heading, is_weight_name, usual_weight
from qroute.graph.weights import METRES, UNNAMED, title

ID_HEADINGS = ("id", "edge_id")


class Field(NamedTuple):
    """A text for each edge. They are fetched only for a field that is used."""

    name: str
    origin: str
    sample: Sequence[str]
    texts: Callable[[], list[str]]
    floats: Callable[[], NDArray[np.float64] | None] = lambda: None
    """A quicker way to its numbers, if there is one."""
    usual_mark: str | None = "."
    shares: NDArray[np.float64] | float = 1.0
    """Each edge's part of its number, where that is given for a whole line."""

    def numbers(self, edges: Edges, what: str) -> NDArray[np.float64]:
        if (values := self.floats()) is None:
            values = numbers(
                self.texts(), self.usual_mark, lambda i, why: edges.error(i, what, why)
            )
        return values * self.shares


def _words(meanings: Mapping[int, str]) -> dict[str, int]:
    return {word: meaning for meaning, words in meanings.items() for word in words.split()}


_YES, _NO = "yes y true t 1 1.0 x", "no n false f 0 0.0"
_UNSAID = {"", "na", "n/a", "nan", "null", "none"}
# An edge runs as listed (1), both ways (0) or against the way it is listed (-1).
_TYPES = _words({1: "directed oneway unidirectional", 0: "undirected mutual twoway bidirectional"})
_WAYS = _TYPES | _words({1: "forward ft ->", 0: "both bothways <->", -1: "backward reverse tf <-"})
_ONE_WAY = _words({1: _YES, 0: _NO, -1: "-1 -1.0"}) | _WAYS
_TWO_WAY = _words({0: _YES, 1: _NO}) | _WAYS
# Geofabrik's shapefiles. Only a B shows that F and T are not false and true.
_BOTH_FROM_TO = {"b": 0, "f": 1, "t": -1}
_STATUS = _words({1: "closed blocked inactive disabled down", 0: "open active enabled up"})


class _Flag(NamedTuple):
    headings: str
    words: dict[str, int]
    unsaid: int = 0
    """What an empty cell means."""
    is_vague: bool = False
    """Whether its heading may be about something else, so that it needs a cell with a word."""


_DIRECTED, _TYPE = _Flag("directed directional", _ONE_WAY), _Flag("type", _TYPES, is_vague=True)
_STREETS = [
    _Flag("oneway unidirectional", _ONE_WAY),
    _Flag("bidirectional bidir twoway bothways bothdirections undirected", _TWO_WAY, unsaid=1),
    _Flag("direction dir", _WAYS, is_vague=True),
]
_CLOSURE = [
    _Flag("closed closure blocked disabled impassable", _words({1: _YES, 0: _NO}) | _STATUS),
    _Flag("open active enabled passable available", _words({0: _YES, 1: _NO}) | _STATUS, unsaid=1),
    _Flag("status state", _STATUS, is_vague=True),
]
_NOT_WEIGHTS = " ".join(f.headings for f in (_DIRECTED, *_STREETS, *_CLOSURE) if not f.is_vague)
_FILLERS = {"is", "edge", "link", "road", "street", "flag"}


def described(
    edges: Edges,
    fields: Sequence[Field],
    options: Options,
    unnamed: bool = False,
    lengths: Field | None = None,
) -> Edges:
    """The edges with all that the fields say of them. `unnamed` fields have only numbers.

    The `lengths` of a map's lines are a weight beside any other, or else the only one.
    """
    if closed := [shut for flag in _CLOSURE for _, shut in _flagged(edges, fields, flag)]:
        edges = replace(edges, closed=np.any(closed, axis=0))
    by_key = {_key(field.name): field for field in reversed(fields)}

    def reverse_of(field: Field) -> Field:
        key = _key(field.name)
        keys = f"reverse{key}", f"{key}reverse", f"r{key}"
        return next((by_key[each] for each in keys if each in by_key), field)

    cost = cost if (cost := by_key.get("cost")) and reverse_of(cost) is not cost else None
    if lengths:
        weights = _map_weights(fields, options, cost, lengths)
    elif options.weight is None:
        usual = cost or _usual(fields, unnamed)
        weights = {UNNAMED: usual} if usual else {}
    else:
        weights = _named(fields, options)

    if rule := cost or next((f for f in weights.values() if reverse_of(f) is not f), None):
        # pgRouting's rule: a row is an edge each way, unless that way's cost is negative.
        costs = [f.numbers(edges, f.name) for f in (rule, reverse_of(rule))]
        forward, backward = (values >= 0 for values in costs)
        one_way = edges.select(forward, backward)
        for name, field in weights.items():
            read = (f.numbers(edges, title(name)) for f in (field, reverse_of(field)))
            there, back = costs if field is rule else read
            origin = field.origin + " and its reverse" * (reverse_of(field) is not field)
            one_way = one_way.weighted(origin, np.r_[there[forward], back[backward]], name)
        return one_way
    for name, field in weights.items():
        edges = edges.weighted(field.origin, field.numbers(edges, title(name)), name)
    return _directed(edges, fields, lengths) if options.directed is None else edges


def edge_ids(fields: Sequence[Field], headings: Sequence[str] = ID_HEADINGS) -> NDArray[Any] | None:
    field = next((field for field in fields if heading(field.name) in headings), None)
    return np.array(typed([text or None for text in field.texts()]), object) if field else None


def streets_in(fields: Sequence[Field]) -> Texts | None:
    by_name = {field.name: field for field in fields}
    return street_names(by_name[name].texts()) if (name := street_field(by_name)) else None


def _named(fields: Sequence[Field], options: Options) -> dict[str, Field]:
    places = options.named_weights([field.name for field in fields])
    return {name: fields[place] for name, place in places.items()}


def _usual(fields: Sequence[Field], unnamed: bool = False) -> Field | None:
    others = [field for field in fields if _key(field.name) not in _NOT_WEIGHTS.split()]
    usual = usual_weight([f.name for f in others], [f.sample for f in others], unnamed=unnamed)
    return None if usual is None else others[usual]


def _map_weights(
    fields: Sequence[Field], options: Options, cost: Field | None, lengths: Field
) -> dict[str, Field]:
    """Each has its field's name. Lanes and speeds raise no question, since length will do."""
    if options.weight is False:
        return {}
    own = [field for field in fields if heading(field.name) == METRES]
    metres, others = [*own, lengths][0], [f for f in fields if heading(f.name) != METRES]
    if options.weight is None:
        usual = cost or _usual([field for field in others if is_weight_name(field.name)])
        weights = {usual.name: usual} if usual else {}
    else:
        names = [options.weight] if isinstance(options.weight, str) else options.weight
        weights = _named([*others, metres], replace(options, weight=names))
    weights = {METRES if field is metres else name: field for name, field in weights.items()}
    return weights | {METRES: metres}


def _directed(edges: Edges, fields: Sequence[Field], lengths: Field | None) -> Edges:
    # A file that calls itself directed lists both ways of a street that is not `oneway`.
    own = [_DIRECTED._replace(unsaid=int(bool(edges.directed))), _TYPE]
    for flag in own + _STREETS[bool(edges.directed) :]:
        for field, ways in _flagged(edges, fields, flag):
            if flag in _STREETS and _lists_both_ways(edges, ways == 0, lengths):
                return edges.select(ways >= 0, ways < 0)  # so does this one
            if not ways.any():
                edges = replace(edges, directed=False)
            elif edges.directed is False and any(other.name == "from" for other in fields):
                raise DirectionNeeded(  # OSMnx's `to_undirected` loses which way each edge ran
                    f"the file calls itself undirected, but its {field.origin} has one-way edges; "
                    "save the directed graph, or pass --undirected (directed=False)"
                )
            else:
                # A loop with a shape has two ways round.
                shapes = edges.drawing.shapes
                has_opposite = ~edges.loops | (shapes.counts > 2 if shapes else False)
                return edges.select(ways >= 0, (ways < 0) | ((ways == 0) & has_opposite))
    return edges


def _lists_both_ways(edges: Edges, two_way: Mask, lengths: Field | None) -> bool:
    """Whether there are two-way edges, and each has an opposite among them, of any weight.

    On a map, a line of another length is another street, and a ring is not its own opposite.
    """
    alike = {METRES: lengths.numbers(edges, METRES).round(3)} if lengths else {}
    two_way = two_way & ~edges.loops if lengths else two_way
    bare = replace(edges, weights=alike, closed=None, drawing=Drawing())
    bare = bare.select(two_way, np.zeros_like(two_way))
    return bool(two_way.any() and not bare.unmatched().any())


def _flagged(
    edges: Edges, fields: Sequence[Field], flag: _Flag
) -> Iterator[tuple[Field, NDArray[np.int8]]]:
    """Each field of this kind that says anything, and what its cells mean."""
    for field in fields:
        texts = field.texts() if _key(field.name) in flag.headings.split() else []
        filled = {text: _word(text) for text in dict.fromkeys(texts) if text.lower() not in _UNSAID}
        is_lettered = flag.words is _ONE_WAY and {"b"} <= {*filled.values()} <= {*_BOTH_FROM_TO}
        words = _BOTH_FROM_TO if is_lettered else flag.words
        said = {text: words.get(word) for text, word in filled.items()}
        if not said or (flag.is_vague and set(said.values()) == {None}):
            continue
        if strange := next((text for text in said if said[text] is None), None):
            cause = f"{quoted(strange)}, but must be one of {', '.join(flag.words)}"
            raise edges.error(texts.index(strange), field.origin, cause)
        yield field, np.array([said.get(text, flag.unsaid) for text in texts], np.int8)


def _key(name: str) -> str:
    return "".join(word for word in heading(name).split("_") if word not in _FILLERS)


def _word(text: str) -> str:
    return heading(text).replace("_", "") if text[:1].isalpha() else text
