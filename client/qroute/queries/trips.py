"""A batch of trips in columnar form, which is how a job carries it."""

import array
import base64
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from numbers import Real
from operator import attrgetter
from types import NoneType
from typing import Annotated, Any, NamedTuple, Self, TypedDict, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PlainValidator

from qroute.errors import InvalidRequest, LimitExceeded, quoted
from qroute.graph.json_labels import JsonId, JsonLabel
from qroute.graph.labels import Indices, Label, as_label
from qroute.graph.points import JsonPoint, as_point, rows_of
from qroute.graph.shapes import offsets
from qroute.packing import Record, pack, unpack
from qroute.routes import Route, Trip

MAX_TRIPS, MAX_STEPS, MAX_GPS_POINTS = 100_000, 10_000_000, 1_000_000
NO_HOUR = -1
_LISTS = ("nodes", "edges", "points", "shares")
_LIMITS = (MAX_STEPS, MAX_STEPS, MAX_GPS_POINTS, MAX_STEPS)

Rejections = dict[int, str]
"""The reason why each invalid trip is rejected, by its index."""


class LabelCodes(NamedTuple):
    """The nodes or the edge ids of all trips, concatenated."""

    codes: Indices
    labels: list[Label | None] | None
    """The label of each code. None if the codes are the labels themselves."""

    def __call__(self, index: int) -> Any:
        code: int = self.codes.item(index)
        return code if self.labels is None else self.labels[code]


class Trips:
    """A batch of trips. Each malformed one is recorded in `rejections`."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self.first = {name: offsets(record[f"{name} counts"]) for name in _LISTS}
        """Trip i has the items of each list from `first[name][i]` up to the next."""
        self.nodes, self.edges = (LabelCodes(record[n], record[f"{n} labels"]) for n in _LISTS[:2])
        self.points: NDArray[np.float64] = record["points"]
        """The x, y and `on_globe` flag of each GPS point."""
        self.shares: NDArray[np.float64] = record["shares"]
        self.costs: NDArray[np.float64] = record["costs"]
        """NaN where there is none."""
        self.hours: NDArray[np.int16] = record["hours"]
        """The hour of the week, counted from Monday at midnight; or `NO_HOUR`."""
        self.rejections: Rejections = dict(record["faults"])

    def __len__(self) -> int:
        return len(self.costs)

    @classmethod
    def from_trips(cls, source: Any) -> Trips:
        """Build from trips, routes or the JSON of trips. Raises `LimitExceeded` for too many."""
        if isinstance(source, Trips):
            return source
        if isinstance(source, Mapping) and source.keys() == {"packed"}:
            return cls._unpack_trips(source["packed"])
        if isinstance(source, str | Mapping) or not isinstance(source, Iterable):
            raise ValueError(f"give a list of trips, not {quoted(source)}")
        trips, rejections = list(itertools.islice(source, MAX_TRIPS + 1)), Rejections()
        check_batch_size(len(trips), MAX_TRIPS, "trips")
        if set(map(type, trips)) != {Trip}:
            trips = _validate_each(trips, _as_trip, Trip(), rejections)
        record: Record = {}
        lists = {name: _collect_lists(trips, name, rejections) for name in _LISTS}
        for (name, column), limit in zip(lists.items(), _LIMITS, strict=True):
            check_batch_size(sum(map(len, column)), limit, name)
        for name, validate in (("nodes", as_label), ("edges", _as_id)):
            lists[name], (record[name], record[f"{name} labels"]) = _encode_labels(
                lists[name], validate, rejections
            )
        for name, each in (
            ("points", _map_validator(as_point)),
            ("shares", _map_validator(_as_share)),
        ):
            lists[name] = _validate_each(lists[name], each, (), rejections)
        record["points"] = rows_of([*itertools.chain.from_iterable(lists["points"])])
        record["shares"] = np.fromiter(itertools.chain.from_iterable(lists["shares"]), float)
        for name, column in lists.items():
            counts = np.fromiter(map(len, column), int) if column else np.zeros(len(trips), np.int8)
            record[f"{name} counts"] = _narrow_dtype(counts)
        costs, times = ([*map(attrgetter(name), trips)] for name in ("cost", "at"))
        if set(map(type, costs)) != {float}:
            costs = _validate_each(costs, _as_cost, math.nan, rejections)
        record["costs"] = np.array(costs, float)
        record["hours"] = np.array(_validate_each(times, _as_hour, NO_HOUR, rejections), np.int16)
        return cls(record | {"faults": sorted(rejections.items())})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trips) and self._packed == other._packed

    def __hash__(self) -> int:
        return hash(self._packed)

    @property
    def nbytes(self) -> int:
        return 2 * len(self._packed)

    def to_dict(self) -> dict[str, str]:
        return {"packed": self._packed}

    @cached_property
    def _packed(self) -> str:
        return base64.b64encode(pack(self._record)).decode()

    @classmethod
    def _unpack_trips(cls, text: str) -> Self:
        """Decode and validate `text`. Kernels index with these columns, without bounds checks."""
        try:
            record = unpack(base64.b64decode(text))
            for name in ("nodes labels", "edges labels"):
                record[name] = record[name] and [
                    x if x is None else as_label(x) for x in record[name]
                ]
            if (trips := cls(record))._is_valid():
                vars(trips)["_packed"] = text
                return trips
        except ValueError, TypeError, LookupError, AttributeError, OverflowError:
            pass
        raise ValueError("give a list of trips")

    def _is_valid(self) -> bool:
        columns = self.nodes.codes, self.edges.codes, self.points, self.shares
        kinds = [(each.dtype.kind, each.shape[1:]) for each in (*columns, self.costs, self.hours)]
        return (
            kinds == [("i", ()), ("i", ()), ("f", (3,)), ("f", ()), ("f", ()), ("i", ())]
            and self.points.dtype == self.shares.dtype == self.costs.dtype == np.float64
            and len(self.hours) == len(self) <= MAX_TRIPS
            and all(
                len(first) == len(self) + 1
                and first[-1] == len(column) <= limit
                and _are_in_range(np.diff(first), 0, limit)
                for first, column, limit in zip(self.first.values(), columns, _LIMITS, strict=True)
            )
            and all(
                labels is None or _are_in_range(codes, 0, len(labels) - 1)
                for codes, labels in (self.nodes, self.edges)
            )
            and _are_in_range(self.points, -1e100, 1e100)
            and _are_in_range(self.shares, 0, 1)
            and _are_in_range(self.hours, NO_HOUR, 7 * 24 - 1)
            and all(
                index in range(len(self)) and type(reason) is str
                for index, reason in self.rejections.items()
            )
        )


class TripDocument(TypedDict, total=False):
    """A path that was driven: its `nodes`, its `edges` or both, or else its `points`."""

    nodes: list[JsonLabel]
    edges: Annotated[list[JsonId | None], Field(description="Their ids.")]
    points: Annotated[list[JsonPoint], Field(description="The points of a GPS trace.")]
    cost: float
    index: Annotated[str, Field(description="When it began, by the local clock, in ISO 8601.")]
    shares: Annotated[list[float], Field(description="Beside `nodes`: how much of each edge.")]


TripList = Annotated[
    Trips, PlainValidator(Trips.from_trips, json_schema_input_type=list[TripDocument])
]


def _are_in_range(values: NDArray[Any], minimum: float, maximum: float) -> bool:
    return not values.size or bool(minimum <= values.min() and values.max() <= maximum)


def check_batch_size(count: int, limit: int, item_name: str) -> None:
    if count > limit:
        raise LimitExceeded(f"a batch may have {limit:,} {item_name} in all; divide this one")


def _validate_each(
    values: Sequence[Any], validate: Callable[[Any], Any], placeholder: Any, rejections: Rejections
) -> Any:
    """Return each trip's validated value; or `placeholder`, with the error in `rejections`."""
    checked = []
    for index, value in enumerate(values):
        try:
            checked.append(validate(value))
        except (ValueError, TypeError, OverflowError, InvalidRequest) as error:
            checked.append(placeholder)
            rejections.setdefault(index, str(error))
    return checked


def _map_validator(validate: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    return lambda values: list(map(validate, values))


def _collect_lists(trips: list[Trip], name: str, rejections: Rejections) -> list[Any]:
    """Return the list `name` of each trip; or no lists, if no trip has one."""

    def as_list(value: Any) -> Any:
        if value is None or isinstance(value, np.ndarray):
            return () if value is None else np.atleast_1d(value).tolist()
        if isinstance(value, str | bytes | Mapping | set) or not isinstance(value, Iterable):
            raise ValueError(f"its {name} are {quoted(value)}, not a list")
        return list(itertools.islice(value, MAX_STEPS + 1))

    column = list(map(attrgetter(name), trips))
    if (kinds := set(map(type, column))) <= {NoneType}:
        return []
    is_plain = kinds <= {list, tuple} or _are_integer_arrays(column)
    return column if is_plain else _validate_each(column, as_list, (), rejections)


def _encode_labels(
    lists: list[Any], validate: Callable[[Any], Any], rejections: Rejections
) -> tuple[list[Any], LabelCodes]:
    """Return `lists` with the invalid ones emptied, and their labels as codes."""
    if (integers := _concatenate_integers(lists)) is not None:
        return lists, LabelCodes(_narrow_dtype(integers), None)
    lists = _validate_each(lists, _map_validator(validate), (), rejections)
    labels = list(itertools.chain.from_iterable(lists))
    code_of = {label: code for code, label in enumerate(dict.fromkeys(labels))}
    codes = np.fromiter(map(code_of.__getitem__, labels), int, len(labels))
    return lists, LabelCodes(_narrow_dtype(codes), list(code_of))


def _concatenate_integers(lists: list[Any]) -> Indices | None:
    if lists and _are_integer_arrays(lists):
        return np.concatenate(lists)
    integers = array.array("q")
    try:
        for each in lists:
            integers.fromlist(each if type(each) is list else list(each))
    except TypeError, OverflowError:
        return None
    return np.frombuffer(integers, np.int64)


def _are_integer_arrays(lists: list[Any]) -> bool:
    return all(type(a) is np.ndarray and a.dtype.kind == "i" and a.ndim == 1 for a in lists)


def _narrow_dtype(integers: Indices) -> Indices:
    bounds = integers.min(initial=0), ~integers.max(initial=0)
    return integers.astype(np.min_scalar_type(min(bounds)), copy=False)


def _as_trip(value: object) -> Trip:
    if isinstance(value, Route):
        return value.to_trip()
    if isinstance(value, Mapping) and value.keys() <= {*Trip.__slots__}:
        return Trip(**value)
    if not isinstance(value, Trip):
        raise ValueError(f"{quoted(value)} is not a trip, which has {', '.join(Trip.__slots__)}")
    return value


def _as_id(value: object) -> Label | None:
    return None if value is None else as_label(value)


def _as_share(value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= cast(float, value) <= 1):
        raise ValueError(f"the share {quoted(value)} is not a number from 0 to 1")
    return float(value)


def _as_cost(value: Any) -> float:
    if type(value) is float or value is None:
        return math.nan if value is None else value
    if isinstance(value, timedelta | np.timedelta64):
        return float(np.timedelta64(value) / np.timedelta64(1, "s"))
    if type(value) is not int and (type(value) is bool or not isinstance(value, Real | Decimal)):
        raise ValueError(f"its cost is {quoted(value)}, not a number")
    try:
        return float(value)
    except OverflowError:
        return math.inf


def _as_hour(value: Any) -> int:
    if value is None or type(value) is datetime:
        return 24 * value.weekday() + value.hour if value else NO_HOUR
    try:
        value = value.astype("datetime64[s]").item() if isinstance(value, np.datetime64) else value
        # A bare date would pass for midnight.
        time = datetime.fromisoformat(value) if type(value) is str and len(value) > 10 else value
        return 24 * int(time.weekday()) + int(time.hour)
    except ValueError, AttributeError:
        raise ValueError(f"at is {quoted(value)}, not a time such as 2027-03-01T08:15") from None
