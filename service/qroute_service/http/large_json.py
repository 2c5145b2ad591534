"""Reads a large JSON body. Whole, a list of edges would take fifteen times its size as objects."""

from collections.abc import Iterable, Iterator
from typing import Any, Unpack, cast

import msgspec
import numpy as np
from pydantic_core import from_json

from qroute import Graph, InvalidGraph, InvalidRequest
from qroute.errors import quoted
from qroute.graph import adapters, canonical
from qroute.graph.graph import MapOptions, Weights
from qroute.graph.labels import Values, chained
from qroute.settings import Limits

BATCH = 20_000

type Batch = Values | dict[str, Values]
"""The weights of some edges."""


def from_large_json(data: bytes | msgspec.Raw) -> Any:
    """As `from_json`, but a graph's `edges` stay text, as `EdgeText`."""
    try:
        fields = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
    except msgspec.ValidationError:
        return from_json(bytes(data), allow_inf_nan=False)
    except msgspec.DecodeError as error:
        raise ValueError(error) from None
    return {name: _field(name, text) for name, text in fields.items()}


def _field(name: str, text: msgspec.Raw) -> Any:
    if name == "edges" and memoryview(text)[0] == ord("["):
        return EdgeText(text)
    return from_large_json(text) if name == "graph" else from_json(bytes(text), allow_inf_nan=False)


def check_no_null(edges: Any) -> None:
    """Were all weights null, the library would count hops."""
    for edge in edges:
        if isinstance(edge, list) and len(edge) == 3 and edge[2] is None:
            raise InvalidGraph(f"the weight of the edge {quoted(edge[:2])} is missing")


class EdgeText:
    """A JSON array of edges, which becomes columns a batch at a time."""

    def __init__(self, text: msgspec.Raw) -> None:
        self._text = text

    def build(self, *, directed: bool, nodes: list[Any], **options: Unpack[MapOptions]) -> Graph:
        sources, targets, weights, ids = list[Values](), list[Values](), list[Batch](), list[Any]()
        for edges in self._batches():
            check_no_null(edges)
            *ends, values, some_ids = adapters.tuple_columns(edges)
            for column, end in zip((sources, targets), ends, strict=True):
                labels, indices = canonical.number_labels(end, "node label", Limits())
                column.append(labels.take(indices))
            weights.append(_compact(values))
            ids += some_ids
        columns = chained(sources), chained(targets), _joined(weights)
        del sources, targets, weights
        return Graph.from_arrays(
            *columns, directed=directed, ids=adapters.unless_empty(ids), nodes=nodes, **options
        )

    def _batches(self) -> Iterator[list[Any]]:
        rows = msgspec.json.decode(self._text, type=list[msgspec.Raw])
        Limits().check_size(edges=len(rows))
        for at in range(0, len(rows), BATCH):
            try:
                yield from_json(b"[%b]" % b",".join(rows[at : at + BATCH]))
            except ValueError as error:
                raise InvalidRequest(f"the edges are not JSON: {error}") from None


def _compact(weights: list[Any]) -> Batch:
    """Arrays for plain numbers, bare or by name. Anything else is for the graph to judge."""
    kinds = set(map(type, weights))
    if kinds <= {int, float} and max(map(abs, weights)) < 1e300:
        return np.array(weights, np.float64)
    if kinds == {dict} and weights[0] and all(row.keys() == weights[0].keys() for row in weights):
        columns = {name: [row[name] for row in weights] for name in weights[0]}
        if not any(dict in map(type, column) for column in columns.values()):
            return {name: cast(Values, _compact(column)) for name, column in columns.items()}
    return weights


def _joined(batches: list[Batch]) -> Weights:
    named = [batch for batch in batches if isinstance(batch, dict)]
    if batches and all(isinstance(batch, np.ndarray) for batch in batches):
        return np.concatenate(cast(list[Values], batches))
    if named and len(named) == len(batches) and all(b.keys() == named[0].keys() for b in named):
        return {name: _column([batch[name] for batch in named]) for name in named[0]}
    return adapters.unless_empty([weight for batch in batches for weight in _rows(batch)])


def _column(batches: list[Values]) -> Values:
    is_plain = all(isinstance(batch, np.ndarray) for batch in batches)
    return np.concatenate(batches) if is_plain else chained(batches)


def _rows(batch: Batch) -> Iterable[Any]:
    if not isinstance(batch, dict):
        return batch.tolist() if isinstance(batch, np.ndarray) else batch
    rows = zip(*map(_rows, batch.values()), strict=True)
    return (dict(zip(batch, row, strict=True)) for row in rows)
