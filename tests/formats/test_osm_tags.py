"""What the tags of a way or a barrier mean to each profile."""

import math
from dataclasses import replace

import pytest

from qroute import InvalidGraph
from qroute.formats.osm import CAR
from tests.support.osm import STEP_METRES, edges_of, node, read_sketch, rules_of, way, weights_of

PROFILES = ("car", "bike", "foot")
ARROWS = {(True, True): "=", (True, False): ">", (False, True): "<", (False, False): "x"}


def street(folder, tags, profile="car"):
    """Way 10 has the tags. Another road keeps the map from being empty."""
    nodes = [node(id_, id_, 0) for id_ in (1, 2, 3, 4)]
    tags = tags if "highway=" in tags or "route=" in tags else f"highway=residential, {tags}"
    return read_sketch(folder, *nodes, way(10, [1, 2], tags), way(11, [3, 4]), profile=profile)


def arrow(folder, tags, profile):
    edges = edges_of(street(folder, tags, profile).graph)
    return ARROWS[(1, 2, 10) in edges, (2, 1, 10) in edges]


def speeds(folder, tags, profile="car"):
    seconds = weights_of(street(folder, tags, profile).graph, "seconds")
    return [3.6 * STEP_METRES / seconds[edge] for edge in ((1, 2, 10), (2, 1, 10))]


@pytest.mark.parametrize(
    ("tags", "car_bike_foot"),
    [
        ("highway=residential", "==="),
        ("highway=motorway", ">xx"),
        ("highway=motorway, oneway=no", "=xx"),
        ("highway=trunk, motorroad=yes", "=xx"),
        ("highway=footway", "xx="),
        ("highway=footway, access=yes", "xx="),
        ("highway=footway, bicycle=yes", "x=="),
        ("highway=cycleway", "x=x"),
        ("highway=pedestrian, motor_vehicle=yes", "=x="),
        ("highway=pedestrian, motor_vehicle=delivery", "=x="),
        ("highway=track", "x=="),
        ("highway=track, access=permissive", "==="),
        ("highway=service, service=emergency_access", "x=="),
        ("highway=construction, construction=primary", "xxx"),
        ("highway=proposed, access=yes", "xxx"),
        ("construction=yes", "xxx"),
        ("construction=minor", "==="),
        ("highway=service, area=yes", "xx="),
        ("smoothness=impassable", "xx="),
        ("access=no", "xxx"),
        ("access=private", "xxx"),
        ("access=destination", "==="),
        ("access=no, foot=yes", "xx="),
        ("access=no, motorcar=yes", "=xx"),
        ("access=no, vehicle=yes, motor_vehicle=no", "x=x"),
        ("vehicle=no", "xx="),
        ("motor_vehicle=yes, motorcar=no", "x=="),
        ("motor_vehicle=agricultural;forestry", "x=="),
        ("motor_vehicle=agricultural; destination", "==="),
        ("access=no, motorcar=unknown", "xxx"),
        ("bicycle=use_sidepath", "=x="),
        ("vehicle:backward=no", ">>="),
        ("motor_vehicle=no, motor_vehicle:backward=yes", "<=="),
        ("hgv=no", "==="),
        ("maxheight=1.8", "x=="),
        ("maxheight=6'2\"", "x=="),
        ("maxheight=6'8\"", "==="),
        ("maxheight=default", "==="),
        ("maxweight=1500 kg", "x=="),
        ("maxweight=3,5", "==="),
        ("oneway=yes", ">>="),
        ("oneway=-1", "<<="),
        ("oneway=reversible", "xx="),
        ("oneway=alternating", "==="),
        ("junction=roundabout", ">>="),
        ("junction=roundabout, oneway=no", "==="),
        ("oneway=yes, oneway:bicycle=no", ">=="),
        ("oneway:motor_vehicle=yes", ">=="),
        ("oneway:foot=yes", "==>"),
        ("oneway=yes, bicycle:backward=yes", ">=="),
        ("oneway=yes, cycleway=opposite_lane", ">=="),
        ("oneway=-1, cycleway:left=opposite", "<=="),
        ("oneway=yes, cycleway:left=lane, cycleway:left:oneway=-1", ">=="),
        ("oneway=yes, cycleway:right=lane, cycleway:right:oneway=yes", ">>="),
        ("oneway=yes, cycleway:left=separate, cycleway:left:oneway=no", ">>="),
        ("highway=steps, conveying=backward", "xx<"),
        ("highway=pedestrian, motor_vehicle=delivery, bicycle=destination", "==="),
        ("highway=track, access=destination", "==="),
        ("route=ferry", "==="),
        ("route=ferry, motorcar=no", "x=="),
        ("route=ferry, foot=yes", "x=="),
        ("route=ferry, foot=yes, motor_vehicle=yes", "==="),
        ("route=bus", "xxx"),
    ],
)
def test_who_may_go_which_way(tmp_path, tags, car_bike_foot):
    assert "".join(arrow(tmp_path, tags, profile) for profile in PROFILES) == car_bike_foot


@pytest.mark.parametrize(
    ("maxspeed", "limit"),
    [
        ("50", 50),
        ("50 km/h", 50),
        ("30 mph", 48.28032),
        ("10 knots", 18.52),
        ("60;40", 40),
        ("walk", 5),
        ("none", 150),
        ("DE:urban", 50),
        ("RU:urban", 60),
        ("DE:rural", 100),
        ("DE:zone30", 30),
        ("DE:zone:20", 20),
        ("GB:zone20", 32.18688),
        ("GB:nsl_single", 96.56064),
    ],
)
def test_a_car_drives_a_share_of_the_limit(tmp_path, maxspeed, limit):
    assert speeds(tmp_path, f"maxspeed={maxspeed}") == pytest.approx([0.8 * limit] * 2)


@pytest.mark.parametrize(
    ("tags", "profile", "expected"),
    [
        ("highway=primary", "car", [65, 65]),
        ("maxspeed=signals", "car", [25, 25]),
        ("maxspeed=0", "car", [25, 25]),
        ("maxspeed=50, maxspeed:backward=30", "car", [40, 24]),
        ("maxspeed=100, surface=gravel", "car", [30, 30]),
        ("maxspeed=100", "bike", [15, 15]),
        ("maxspeed=10", "bike", [10, 10]),
        ("bicycle=dismount", "bike", [5, 5]),
        ("maxspeed=100", "foot", [5, 5]),
        ("route=ferry, duration=soon", "foot", [10, 10]),
    ],
)
def test_speeds(tmp_path, tags, profile, expected):
    assert speeds(tmp_path, tags, profile) == pytest.approx(expected)


@pytest.mark.parametrize("duration", ["90", "1:30", "01:30:00", "PT1H30M"])
def test_a_ferry_shares_its_duration_among_its_edges(tmp_path, duration):
    nodes = node(1, 0, 0), node(2, 1, 0), node(3, 3, 0), node(4, 1, 1)
    ways = way(10, [1, 2, 3], f"route=ferry, duration={duration}"), way(11, [2, 4])
    seconds = weights_of(read_sketch(tmp_path, *nodes, *ways).graph, "seconds")
    assert [seconds[1, 2, 10], seconds[3, 2, 10]] == pytest.approx([1800, 3600])


@pytest.mark.parametrize(
    ("tags", "car_bike_foot"),
    [
        ("barrier=bollard", "x=="),
        ("barrier=bollard, motorcar=yes", "==="),
        ("barrier=bollard, bicycle=no", "xx="),
        ("barrier=gate", "==="),
        ("barrier=gate, locked=yes", "xxx"),
        ("barrier=gate, access=private", "xxx"),
        ("barrier=gate, access=no, foot=yes", "xx="),
        ("barrier=stile", "xx="),
        ("barrier=stile, access=yes", "xx="),
        ("barrier=cycle_barrier, access=permissive", "x=="),
        ("barrier=gate, locked=yes, access=yes", "xxx"),
        ("barrier=bollard, access=yes", "==="),
        ("barrier=wall", "xxx"),
        ("barrier=kerb, kerb=lowered", "==="),
        ("barrier=height_restrictor, maxheight=1.9", "x=="),
        ("highway=crossing, bicycle=no", "==="),
    ],
)
def test_a_barrier_is_reached_from_both_sides_but_not_passed(tmp_path, tags, car_bike_foot):
    elements = node(1, 0, 0), node(2, 1, 0, tags), node(3, 2, 0), way(10, [1, 2, 3])
    for profile, expected in zip(PROFILES, car_bike_foot, strict=True):
        graph = read_sketch(tmp_path, *elements, profile=profile).graph
        bans = {(1, 2, 3): math.inf, (3, 2, 1): math.inf} if expected == "x" else {}
        assert rules_of(graph, "metres") == bans
        assert graph.edge_count == (4 if bans else 2)


def test_a_profile_of_ones_own(tmp_path):
    lorry = replace(
        CAR,
        name="lorry",
        modes=("hgv", "motor_vehicle", "vehicle"),
        size={"maxweight": 18},
        top_speed=80,
        local=(*CAR.local, "private"),
    )
    cases = {"hgv=no": "x", "motorcar=no": "=", "maxweight=7.5": "x", "access=private": "="}
    assert {tags: arrow(tmp_path, tags, lorry) for tags in cases} == cases
    assert speeds(tmp_path, "maxspeed=130", lorry) == pytest.approx([80, 80])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"speeds": {"primary": 0}}, "0 for 'primary'; give a number above 0"),
        ({"modes": "hgv"}, "a tuple of words"),
        ({"modes": ()}, "at least one mode"),
    ],
)
def test_a_faulty_profile_is_refused(change, message):
    with pytest.raises(InvalidGraph, match=message):
        replace(CAR, **change)


def test_tags_for_certain_times_are_skipped_and_counted(tmp_path):
    timed = "motor_vehicle:conditional=no @ (22:00-06:00)"
    reading = street(tmp_path, timed)
    assert (1, 2, 10) in edges_of(reading.graph)
    assert reading.notes == ("the conditional tags of 1 way",)
    assert street(tmp_path, timed, "foot").notes == ()
    assert street(tmp_path, "oneway=reversible").notes == ("1 reversible one-way street",)
    gate = node(1, 0, 0, f"barrier=gate, {timed}"), node(2, 1, 0), way(10, [1, 2])
    assert read_sketch(tmp_path, *gate).notes == ("the conditional tags of 1 barrier",)
