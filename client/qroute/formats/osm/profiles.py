"""Who travels, where they may go, and how fast. Every speed is in km/h."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Real

from qroute.errors import InvalidGraph, listing, quoted


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Change one with `dataclasses.replace`, and give it to `read_graph` as `profile=`."""

    name: str
    modes: tuple[str, ...]
    """The access keys that speak of this traveller, the narrowest first. `access` follows them."""
    speeds: Mapping[str, float]
    """On each kind of `highway` that is open unless its tags close it."""
    signed_speeds: Mapping[str, float] = field(default_factory=dict)
    """On each kind that is closed unless its tags open it."""
    route_speeds: Mapping[str, float] = field(default_factory=dict)
    """On each kind of `route`, such as a ferry, that has no `duration`."""
    surface_speeds: Mapping[str, float] = field(default_factory=dict)
    """The most on each `surface`."""
    top_speed: float = math.inf
    limit_share: float | None = None
    """The share of a `maxspeed` that is driven. With None, the limit only caps the speed."""
    allowed: Collection[str] = ("yes", "designated", "permissive", "public", "discouraged")
    """The access values that open a road."""
    local: Collection[str] = ("destination", "delivery", "customers")
    """Those that open it only to reach a place on it. Any other value closes it."""
    local_seconds: float = 120
    """What it costs to enter such roads where they could be a short cut."""
    barriers: Collection[str] = ()
    """Each kind of `barrier` that is passed unless its tags say otherwise."""
    size: Mapping[str, float] = field(default_factory=dict)
    """The least that each of these keys must allow, in metres or tonnes."""
    crosses_areas: bool = False
    """Whether the outline of a square is a road."""
    u_turn_seconds: float | None = None
    """With None, a U-turn is free and is made anywhere."""

    def __post_init__(self) -> None:
        for name in ("modes", "allowed", "local", "barriers"):
            if isinstance(getattr(self, name), str):
                raise InvalidGraph(f"a profile's {name} is a tuple of words, not one word")
        if not self.modes:
            raise InvalidGraph("a profile needs at least one mode, such as 'motorcar'")
        tables = self.speeds, self.signed_speeds, self.route_speeds, self.surface_speeds
        numbers = [entry for table in tables for entry in table.items()]
        numbers.append(("top_speed", self.top_speed))
        numbers.append(("limit_share", 1 if self.limit_share is None else self.limit_share))
        for name, number in numbers:
            if not (isinstance(number, Real) and number > 0):
                raise InvalidGraph(
                    f"a profile gives {quoted(number)} for {quoted(name)}; give a number above 0, "
                    "or leave it out"
                )

    @property
    def is_vehicle(self) -> bool:
        """Whether one-way streets and turn restrictions hold that name no mode."""
        return "vehicle" in self.modes


_GATES = (
    *("no", "entrance", "arch", "gate", "lift_gate", "swing_gate", "sliding_gate", "sally_port"),
    *("toll_booth", "border_control", "cattle_grid", "height_restrictor", "bump_gate"),
    *("sliding_beam", "coupure"),
)
_CAR_STOPS = (
    *("bollard", "block", "chain", "kerb", "planter", "log", "jersey_barrier", "bus_trap"),
    *("sump_buster", "cycle_barrier", "motorcycle_barrier", "wicket_gate", "hampshire_gate"),
)
_FOOT_GATES = ("stile", "horse_stile", "kissing_gate", "turnstile", "full-height_turnstile")
NARROW_BARRIERS = (*_FOOT_GATES, "cycle_barrier", "motorcycle_barrier")
_STREETS = (
    *("trunk", "trunk_link", "primary", "primary_link", "secondary", "secondary_link"),
    *("tertiary", "tertiary_link", "unclassified", "residential", "road", "service"),
)
_PATHS = ("path", "footway", "cycleway", "bridleway")
_ROUGH = ("unpaved", "gravel", "pebblestone", "ground", "dirt", "earth", "grass", "cobblestone")

CAR = Profile(
    name="car",
    modes=("motorcar", "motor_vehicle", "vehicle"),
    speeds={
        "motorway": 90,
        "motorway_link": 45,
        "trunk": 85,
        "trunk_link": 40,
        "primary": 65,
        "primary_link": 30,
        "secondary": 55,
        "secondary_link": 25,
        "tertiary": 40,
        "tertiary_link": 20,
        "unclassified": 25,
        "residential": 25,
        "road": 20,
        "service": 15,
        "living_street": 10,
    },
    signed_speeds=dict.fromkeys(("track", "pedestrian", "busway", *_PATHS), 10),
    route_speeds={"ferry": 10, "shuttle_train": 30},
    surface_speeds={**dict.fromkeys(_ROUGH, 30), "sett": 40, "sand": 20, "mud": 10},
    top_speed=120,
    limit_share=0.8,
    barriers=_GATES,
    size={"maxheight": 2.0, "maxwidth": 1.9, "width": 1.9, "maxlength": 4.8, "maxweight": 2.0},
    u_turn_seconds=20,
)

BIKE = Profile(
    name="bike",
    modes=("bicycle", "vehicle"),
    speeds={
        "cycleway": 18,
        **dict.fromkeys(_STREETS, 15),
        **dict.fromkeys(("living_street", "track", "path"), 12),
    },
    signed_speeds={
        **dict.fromkeys(("motorway", "motorway_link", "busway"), 15),
        **dict.fromkeys(("footway", "pedestrian", "bridleway"), 10),
        "steps": 2,
    },
    route_speeds={"ferry": 10},
    surface_speeds={**dict.fromkeys(_ROUGH, 10), "sett": 12, "sand": 5, "mud": 5},
    allowed=(*CAR.allowed, "official", "optional_sidepath", "dismount"),
    barriers=_GATES + _CAR_STOPS,
)

FOOT = Profile(
    name="foot",
    modes=("foot",),
    speeds={
        **dict.fromkeys((*_STREETS, "living_street", "track", "path", "footway", "pedestrian"), 5),
        **dict.fromkeys(("platform", "corridor"), 5),
        **dict.fromkeys(("steps", "elevator"), 2.5),
    },
    signed_speeds=dict.fromkeys(
        ("cycleway", "bridleway", "busway", "motorway", "motorway_link"), 5
    ),
    route_speeds={"ferry": 10},
    allowed=(*CAR.allowed, "official", "optional_sidepath"),
    barriers=_GATES + _CAR_STOPS + _FOOT_GATES,
    crosses_areas=True,
)

_NAMED = {profile.name: profile for profile in (CAR, BIKE, FOOT)}


def chosen(profile: str | Profile | None) -> Profile:
    """The profile that is given or named, or else the car."""
    if profile is None or isinstance(profile, Profile):
        return profile or CAR
    if not isinstance(profile, str) or profile not in _NAMED:
        raise InvalidGraph(f"there is no profile {quoted(profile)}; there is {listing(_NAMED)}")
    return _NAMED[profile]
