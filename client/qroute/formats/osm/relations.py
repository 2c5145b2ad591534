"""Picks the turn restrictions that hold for a traveller out of a file."""

import re
from pathlib import Path
from typing import NamedTuple

from qroute.formats.osm import opl
from qroute.formats.osm.access import Tags, first_value
from qroute.formats.osm.profiles import Profile

_MEMBER = re.compile(rb"([nwr])(-?\d+)@([^,]*)")
_TIMES = ("day_on", "day_off", "hour_on", "hour_off", "date_on", "date_off", "time")


class Restriction(NamedTuple):
    """Its members are ids."""

    sign: str
    """Such as `no_left_turn`."""
    from_ways: list[int]
    via_nodes: list[int]
    via_ways: list[int]
    to_ways: list[int]


class Relations(NamedTuple):
    restrictions: list[Restriction]
    conditional: int
    """How many hold only at certain times, or are lifted at certain times."""
    total_count: int
    """Of all relations in the file, of any type."""


def read_relations(path: Path, profile: Profile) -> Relations:
    """Of a relation that is listed more than once, the newest version counts."""
    newest: dict[int, tuple[int, bytes, bytes]] = {}
    for block in opl.blocks(path, b"r"):
        columns = block.ids.tolist(), block.versions.tolist(), block.is_deleted.tolist()
        for id_, version, is_deleted, text, members in zip(
            *columns, block.tags, block.rest[0], strict=True
        ):
            is_restriction = b"type=restriction" in text and not is_deleted
            rank = 2 * version + (is_restriction or is_deleted)
            if id_ not in newest or rank >= newest[id_][0]:
                newest[id_] = (rank, text, members) if is_restriction else (rank, b"", b"")

    restrictions, conditional = [], 0
    for _, text, members in newest.values():
        tags = opl.tags_of(text)
        keys = _keys(tags, profile)
        sign = first_value(tags, keys)
        is_timed = bool(sign) and any(key in tags for key in _TIMES)
        conditional += is_timed or any(f"{key}:conditional" in tags for key in keys)
        if sign and sign != "none" and not is_timed and not sign.endswith("_on_red"):
            restrictions.append(_restriction(sign, members))
    return Relations(restrictions, conditional, len(newest))


def _keys(tags: Tags, profile: Profile) -> list[str]:
    """Those that could hold this traveller's sign, the narrowest first."""
    kind, _, mode = tags.get("type", "").partition(":")
    exempt = {name.strip() for name in tags.get("except", "").split(";")}
    if kind != "restriction" or not exempt.isdisjoint(profile.modes):
        return []
    is_meant = mode in profile.modes if mode else profile.is_vehicle
    own = [f"restriction:{mode}" for mode in profile.modes]
    return [*own, "restriction"] if is_meant else own


def _restriction(sign: str, text: bytes) -> Restriction:
    members = dict.fromkeys(_MEMBER.findall(text))
    return Restriction(
        sign,
        *(
            [int(id_) for kind, id_, role in members if (kind, role) == wanted]
            for wanted in ((b"w", b"from"), (b"n", b"via"), (b"w", b"via"), (b"w", b"to"))
        ),
    )
