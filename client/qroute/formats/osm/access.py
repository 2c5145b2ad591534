"""Whether a traveller may use a way, or pass a node, by its tags."""

from collections.abc import Iterable, Mapping
from enum import IntEnum

from qroute.formats.osm import quantities
from qroute.formats.osm.profiles import NARROW_BARRIERS, Profile

type Tags = Mapping[str, str]


class Access(IntEnum):
    CLOSED = 0
    LOCAL = 1
    """Open only to reach a place there."""
    OPEN = 2


def first_value(tags: Tags, keys: Iterable[str], direction: str = "") -> str:
    """That of the first key that has one. `key:forward` comes before `key` in that direction."""
    for key in keys:
        value = tags.get(f"{key}:{direction}") or tags.get(key)
        if value and value != "unknown":
            return value
    return ""


def stated_access(
    tags: Tags, profile: Profile, keys: Iterable[str], direction: str = ""
) -> Access | None:
    """What the first of these keys says, if any does. Of several values, the most open."""
    if not (text := first_value(tags, keys, direction)):
        return None
    values = [value.strip() for value in text.split(";")]
    if any(value in profile.allowed or value in profile.modes for value in values):
        return Access.OPEN
    return Access.LOCAL if any(value in profile.local for value in values) else Access.CLOSED


def way_access(tags: Tags, profile: Profile, direction: str) -> Access:
    """For a way of a kind that the profile knows, leaving one-way streets aside."""
    if not _fits(tags, profile, direction):
        return Access.CLOSED
    own = stated_access(tags, profile, profile.modes, direction)
    general = stated_access(tags, profile, ["access"], direction)
    highway = tags.get("highway", "")
    if highway in profile.signed_speeds and highway not in profile.speeds:
        # A footway is meant for others, whatever `access` says. A track is not.
        stated = general if own is None and highway == "track" else own
        return Access.CLOSED if stated is None else stated
    if own is not None:
        return own
    if _is_for_others(tags, profile):
        return Access.CLOSED
    return Access.OPEN if general is None else general


def node_access(tags: Tags, profile: Profile) -> Access:
    """Only a barrier stops anyone: `bicycle=no` on a crossing is about the path across."""
    if not (barrier := tags.get("barrier")):
        return Access.OPEN
    if not _fits(tags, profile):
        return Access.CLOSED
    if (own := stated_access(tags, profile, profile.modes)) is not None:
        return own
    is_level = tags.get("kerb") in ("lowered", "flush", "no") or tags.get("highway") == "crossing"
    is_passed = barrier in profile.barriers or (barrier == "kerb" and is_level)
    # `access` gives leave, but it picks no lock and widens no stile.
    if tags.get("locked") == "yes" or (barrier in NARROW_BARRIERS and not is_passed):
        return Access.CLOSED
    if (general := stated_access(tags, profile, ["access"])) is not None:
        return general
    return Access.OPEN if is_passed else Access.CLOSED


def _is_for_others(tags: Tags, profile: Profile) -> bool:
    """Whether its other tags close a way that has none for the traveller's modes."""
    has_motor = "motor_vehicle" in profile.modes
    if tags.get("route") == "ferry" and has_motor:
        # One that is classed as a path, or names only its passengers, has no car deck.
        if "ferry" in tags or "highway" in tags:
            return tags.get("ferry") in ("footway", "path", "cycleway", "pedestrian")
        return any(tags.get(mode) in profile.allowed for mode in ("foot", "bicycle"))
    if tags.get("service") == "emergency_access":
        return has_motor
    return tags.get("motorroad") == "yes" and not has_motor


def _fits(tags: Tags, profile: Profile, direction: str = "") -> bool:
    for key, needed in profile.size.items():
        for spelling in (key, f"{key}:physical"):
            limit = first_value(tags, [spelling], direction)
            if limit and (quantities.size(limit) or needed) < needed:
                return False
    return True
