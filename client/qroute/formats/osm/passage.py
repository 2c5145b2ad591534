"""In which directions a traveller uses a way, and how fast, by its tags."""

import math
from typing import NamedTuple

from qroute.formats.osm import quantities
from qroute.formats.osm.access import Access, Tags, first_value, stated_access, way_access
from qroute.formats.osm.profiles import Profile

_KEYS = (
    *("highway", "route", "ferry", "service", "junction", "area", "construction", "motorroad"),
    *("access", "oneway", "cycleway", "conveying", "impassable", "smoothness"),
    *("maxspeed", "surface", "duration", "foot", "bicycle"),
)
_DIRECTIONS = ("forward", "backward")
_FORWARD, _BACKWARD, _BOTH = (True, False), (False, True), (True, True)
_ONE_WAYS = {
    **dict.fromkeys(("yes", "true", "1"), _FORWARD),
    **dict.fromkeys(("-1", "reverse"), _BACKWARD),
    **dict.fromkeys(("no", "false", "0", "alternating"), _BOTH),
    "reversible": (False, False),
}
_CYCLEWAYS = ("cycleway", "cycleway:left", "cycleway:right", "cycleway:both")


class Passage(NamedTuple):
    """Each pair is along the way's nodes, and then against them."""

    access: tuple[Access, ...] = (Access.CLOSED, Access.CLOSED)
    speeds: tuple[float, ...] = (math.nan, math.nan)
    """In km/h."""
    duration: float = math.nan
    """The seconds from end to end, if a timetable gives them."""
    is_conditional: bool = False
    """Whether it has tags for certain times, which were not followed."""
    is_reversible: bool = False


def telling_keys(profile: Profile) -> set[str]:
    """A tag matters to `passage` only if its key, up to any colon, is among these."""
    return {key.partition(":")[0] for key in (*_KEYS, *profile.modes, *profile.size)}


def passage(tags: Tags, profile: Profile) -> Passage:
    highway = tags.get("highway", "")
    road_speed = profile.speeds.get(highway) or profile.signed_speeds.get(highway)
    route_speed = profile.route_speeds.get(tags.get("route", ""))
    usual = road_speed if highway else route_speed
    if usual is None or not _exists(tags, profile):
        return Passage()
    access = [way_access(tags, profile, direction) for direction in _DIRECTIONS]
    directions = _directions(tags, profile)
    return Passage(
        tuple(a if goes else Access.CLOSED for a, goes in zip(access, directions, strict=True)),
        tuple(route_speed or _speed(tags, profile, usual, each) for each in _DIRECTIONS),
        (route_speed and quantities.duration(tags.get("duration", ""))) or math.nan,
        is_conditional(tags, profile),
        any(access) and not any(directions),
    )


def is_conditional(tags: Tags, profile: Profile) -> bool:
    """Whether something that matters to the traveller depends on the time or the weather."""
    subjects = {"access", *profile.modes, *profile.size}
    if profile.is_vehicle:
        subjects |= {"oneway", "maxspeed"}
    return any(key.endswith(":conditional") and key.partition(":")[0] in subjects for key in tags)


def _exists(tags: Tags, profile: Profile) -> bool:
    return (
        (tags.get("area") != "yes" or profile.crosses_areas)
        and tags.get("construction", "no") in ("no", "minor", "widening")
        and tags.get("impassable") != "yes"
        and (tags.get("smoothness") != "impassable" or not profile.is_vehicle)
    )


def _directions(tags: Tags, profile: Profile) -> tuple[bool, bool]:
    if own := _ONE_WAYS.get(first_value(tags, [f"oneway:{mode}" for mode in profile.modes])):
        return own
    if not profile.is_vehicle:
        return {"forward": _FORWARD, "backward": _BACKWARD}.get(tags.get("conveying", ""), _BOTH)
    is_implied = tags.get("junction") in ("roundabout", "circular")
    is_implied |= tags.get("highway") == "motorway"
    usual = _ONE_WAYS.get(tags.get("oneway", ""), _FORWARD if is_implied else _BOTH)
    if usual in (_FORWARD, _BACKWARD) and _has_contraflow(tags, profile, usual == _FORWARD):
        return _BOTH
    return usual


def _has_contraflow(tags: Tags, profile: Profile, runs_forward: bool) -> bool:
    """Whether the traveller may go against a one-way street."""
    against = "backward" if runs_forward else "forward"
    if stated_access(tags, profile, [f"{profile.modes[0]}:{against}"]):
        return True
    contrary = (_BOTH, _BACKWARD if runs_forward else _FORWARD)
    return "bicycle" in profile.modes and any(
        tags.get(key, "").startswith("opposite")
        or (
            tags.get(key) not in ("no", "separate")
            and _ONE_WAYS.get(tags.get(f"{key}:oneway", "")) in contrary
        )
        for key in _CYCLEWAYS
    )


def _speed(tags: Tags, profile: Profile, usual: float, direction: str) -> float:
    keys = [*(f"maxspeed:{mode}" for mode in profile.modes), "maxspeed"]
    limit = quantities.speed_limit(first_value(tags, keys, direction))
    speed = usual
    if limit and profile.limit_share is None:
        speed = min(usual, limit)
    elif limit and profile.limit_share:
        # With no limit, and no top speed either, nothing says that the road is any faster.
        speed = min(limit * profile.limit_share, profile.top_speed)
        speed = usual if speed == math.inf else speed
    if first_value(tags, profile.modes, direction) == "dismount":
        speed = min(speed, quantities.WALKING_SPEED)
    on_surface = profile.surface_speeds.get(tags.get("surface", ""), math.inf)
    return min(speed, on_surface, profile.top_speed)
