"""What the caller says about a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, Self

from qroute.errors import InvalidGraph, InvalidRequest, listing, quoted
from qroute.graph.weight_fields import heading
from qroute.graph.weights import UNNAMED, check_names

if TYPE_CHECKING:
    from qroute.formats.osm import Profile

type WeightChoice = str | Sequence[str] | Literal[False] | None
"""The field of a lone weight, the fields of named weights, hops, or the usual field."""


@dataclass(frozen=True, kw_only=True)
class Options:
    """`read_graph` explains each."""

    directed: bool | None = None
    weight: WeightChoice = None
    source: str | None = None
    target: str | None = None
    format: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    layer: str | None = None
    exact_labels: bool = False
    profile: str | Profile | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.header, bool | None):
            raise InvalidGraph(f"header is True or False, not {quoted(self.header)}")

    @classmethod
    def of(cls, typed: Mapping[str, Any]) -> Self:
        """From a command line or a form, where `weight` is a list. Given once, it has no name."""
        names = typed["weight"] or []
        if typed["unweighted"] and names:
            raise InvalidRequest("give --weight or --unweighted, not both")
        weight = names[0] if len(names) == 1 else names or None
        given = {field.name: typed[field.name] for field in fields(cls) if field.name != "weight"}
        return cls(weight=False if typed["unweighted"] else weight, **given)

    def named_weights(self, names: Sequence[str]) -> dict[str, int]:
        """For each weight that the caller names, its place among these names of fields."""
        if self.weight is None or self.weight is False:
            return {}
        if isinstance(self.weight, str):
            return {UNNAMED: named(self.weight, names, "weight")}
        check_names(self.weight)
        return {name: named(name, names, "weight") for name in self.weight}

    @property
    def keeps_weights(self) -> bool:
        """Whether to use the weights of a format that has just one, with no name."""
        return self.weight is None or bool(self.named_weights([UNNAMED]))


def named(wanted: str, names: Sequence[str], what: str) -> int:
    if len(found := matching(wanted, names)) != 1:
        others = f"; there is {listing(names)}" if names else ""
        how_many = "more than one" if found else "no"
        raise InvalidGraph(f"there is {how_many} {what} named {quoted(wanted)}{others}")
    return found[0]


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """Where `wanted` is among the names, exactly or else regardless of case and spacing."""
    exact = [i for i, name in enumerate(names) if name == wanted]
    return exact or [i for i, name in enumerate(names) if heading(name) == heading(wanted)]
