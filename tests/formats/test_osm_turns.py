"""The turn rules that come of a map's restrictions and local roads."""

import math

import pytest

from tests.support.osm import node, read_sketch, restriction, rules_of, way

#         4
#   1     5     3        Each arm is a way, numbered ten times its outer node.
#         2
CROSS = node(1, -1, 0), node(2, 0, -1), node(3, 1, 0), node(4, 0, 1), node(5, 0, 0)
ARMS = way(10, [1, 5]), way(20, [5, 2]), way(30, [3, 5]), way(40, [5, 4])

#         6     7     8
#   1     2     3     4     5
COMB = (
    *(node(id_, id_, 0) for id_ in (1, 2, 3, 4, 5)),
    *(node(id_, id_ - 4, 1) for id_ in (6, 7, 8)),
    *(way(id_ * 10, [id_ - 4, id_]) for id_ in (6, 7, 8)),
    *(way(12, [1, 2]), way(23, [2, 3]), way(43, [4, 3]), way(45, [4, 5])),
)
BROKEN = ("1 broken or impossible turn restriction",)
CUT_OFF = ("1 turn restriction cut off by the edge of the map",)


def bans(folder, *elements, notes=(), **options):
    reading = read_sketch(folder, *elements, **options)
    rules = rules_of(reading.graph, "metres")
    assert set(rules.values()) <= {math.inf}
    assert reading.notes == notes
    return set(rules)


@pytest.mark.parametrize(
    ("sign", "from_", "to", "expected"),
    [
        ("no_left_turn", "w10", "w40", {(1, 5, 4)}),
        ("only_straight_on", "w10", "w30", {(1, 5, 1), (1, 5, 2), (1, 5, 4)}),
        ("no_u_turn", "w20", "w20", {(2, 5, 2)}),
        ("only_u_turn", "w20", "w20", {(2, 5, 1), (2, 5, 3), (2, 5, 4)}),
        ("no_entry", "w10 w20", "w30", {(1, 5, 3), (2, 5, 3)}),
        ("no_exit", "w10", "w20 w30", {(1, 5, 2), (1, 5, 3)}),
        ("no_right_turn_on_red", "w10", "w20", set()),
    ],
)
def test_restrictions_through_a_node(tmp_path, sign, from_, to, expected):
    rule = restriction(1, from_, "n5", to, f"restriction={sign}")
    assert bans(tmp_path, *CROSS, *ARMS, rule) == expected


def test_two_orders_on_one_approach_leave_both_turns(tmp_path):
    ahead = restriction(1, "w10", "n5", "w30", "restriction=only_straight_on")
    right = restriction(2, "w10", "n5", "w20", "restriction=only_right_turn")
    assert bans(tmp_path, *CROSS, *ARMS, ahead, right) == {(1, 5, 1), (1, 5, 4)}


@pytest.mark.parametrize(
    ("tags", "bound"),
    [
        ("restriction=no_left_turn", {"car", "bike"}),
        ("restriction=no_left_turn, except=psv; bicycle", {"car"}),
        ("restriction=no_left_turn, except=motorcar", {"bike"}),
        ("restriction:motorcar=no_left_turn", {"car"}),
        ("restriction:bicycle=no_left_turn", {"bike"}),
        ("restriction:foot=no_left_turn", {"foot"}),
        ("restriction:hgv=no_left_turn", set()),
        ("type=restriction:motorcar, restriction=no_left_turn", {"car"}),
        ("type=restriction:hgv, restriction=no_left_turn", set()),
    ],
)
def test_whom_a_restriction_binds(tmp_path, tags, bound):
    elements = *CROSS, *ARMS, restriction(1, "w10", "n5", "w40", tags)
    assert {p for p in ("car", "bike", "foot") if bans(tmp_path, *elements, profile=p)} == bound


@pytest.mark.parametrize(
    ("sign", "to", "expected"),
    [
        ("no_left_turn", "w40", {(1, 5, 4)}),
        ("no_right_turn", "w40", {(3, 5, 4)}),
        ("no_u_turn", "w13", {(1, 5, 1), (3, 5, 3)}),
        ("no_entry", "w40", {(1, 5, 4), (3, 5, 4)}),
    ],
)
def test_the_sign_picks_the_approach_of_a_way_that_runs_through(tmp_path, sign, to, expected):
    rule = restriction(1, "w13", "n5", to, f"restriction={sign}")
    assert bans(tmp_path, *CROSS, way(13, [1, 5, 3]), way(40, [5, 4]), rule) == expected


def test_a_restriction_that_could_mean_two_turns_is_skipped(tmp_path):
    rule = restriction(1, "w13", "n5", "w24", "restriction=no_left_turn")
    across = way(24, [2, 5, 4])
    assert bans(tmp_path, *CROSS, way(13, [1, 5, 3]), across, rule, notes=BROKEN) == set()
    one_way = way(13, [1, 5, 3], "highway=primary, oneway=-1")
    assert bans(tmp_path, *CROSS, one_way, across, rule) == {(3, 5, 2)}


@pytest.mark.parametrize("via", ["w23 w43", "w43 w23"])
def test_restrictions_through_ways(tmp_path, via):
    no = restriction(1, "w60", via, "w80", "restriction=no_u_turn")
    assert bans(tmp_path, *COMB, no) == {(6, 2, 3, 4, 8)}
    only = restriction(1, "w45", via, "w12", "restriction=only_straight_on")
    assert bans(tmp_path, *COMB, only) == {
        *((5, 4, 5), (5, 4, 8)),
        *((5, 4, 3, 4), (5, 4, 3, 7)),
        *((5, 4, 3, 2, 3), (5, 4, 3, 2, 6)),
    }


@pytest.mark.parametrize(
    ("members", "tags", "notes"),
    [
        (("w12", "n2", "w99"), "restriction=only_left_turn", CUT_OFF),
        (("w12", "w99", "w45"), "restriction=no_left_turn", CUT_OFF),
        (("w12", "n3", "w70"), "restriction=no_left_turn", BROKEN),
        (("w12", "w23 w80", "w45"), "restriction=no_left_turn", BROKEN),
        (("w12", "", "w60"), "restriction=no_left_turn", BROKEN),
        (("w12", "n2", "w60"), "restriction=left", BROKEN),
        (
            ("w12", "n2", "w60"),
            "restriction:conditional=no_left_turn @ (07:00-09:00)",
            ("the conditional part of 1 turn restriction",),
        ),
        (
            ("w12", "n2", "w60"),
            "restriction=no_left_turn, hour_on=7, hour_off=9",
            ("the conditional part of 1 turn restriction",),
        ),
    ],
)
def test_what_cannot_be_followed_is_skipped_and_counted(tmp_path, members, tags, notes):
    assert bans(tmp_path, *COMB, restriction(1, *members, tags), notes=notes) == set()


@pytest.mark.parametrize("tags", ["highway=footway", "highway=primary, oneway=-1"])
def test_a_turn_that_cannot_be_made_needs_no_ban_and_cannot_be_ordered(tmp_path, tags):
    roads = *CROSS, *ARMS[:3], way(40, [5, 4], tags)
    no, only = (
        restriction(1, "w10", "n5", "w40", f"restriction={word}_left_turn")
        for word in ("no", "only")
    )
    assert bans(tmp_path, *roads, no) == set()
    assert bans(tmp_path, *roads, only, notes=BROKEN) == set()


def test_a_rule_does_not_fall_on_a_parallel_street(tmp_path):
    nodes = *CROSS, node(6, -1, 1)
    roads = way(10, [1, 5]), way(11, [1, 6, 5]), way(30, [5, 3])
    rule = restriction(1, "w11", "n5", "w30", "restriction=no_left_turn")
    assert bans(tmp_path, *nodes, *roads, rule) == {(6, 5, 3)}


def test_a_barrier_at_a_junction_bans_every_way_across(tmp_path):
    nodes = *CROSS[:4], node(5, 0, 0, "barrier=block")
    roads = *ARMS[:2], way(30, [3, 5], "highway=service, oneway=yes")
    assert bans(tmp_path, *nodes, *roads) == {(1, 5, 2), (2, 5, 1), (3, 5, 1), (3, 5, 2)}


def test_local_roads_cost_extra_only_where_they_could_be_a_short_cut(tmp_path):
    local = "highway=service, access=destination"
    through = way(67, [6, 9], local), way(68, [9, 7], local), node(9, 2.5, 1)
    dead_end = way(81, [8, 10], local), node(10, 4, 2)
    graph = read_sketch(tmp_path, *COMB, *through, *dead_end).graph
    assert rules_of(graph, "seconds") == {(2, 6, 9): 120, (3, 7, 9): 120}
    assert rules_of(graph, "metres") == {}


def test_a_gate_for_local_traffic_costs_extra(tmp_path):
    nodes = node(1, 0, 0), node(2, 1, 0, "barrier=gate, access=delivery"), node(3, 2, 0)
    graph = read_sketch(tmp_path, *nodes, way(10, [1, 2, 3])).graph
    assert rules_of(graph, "seconds") == {(1, 2, 3): 120, (3, 2, 1): 120}


def test_only_a_car_minds_u_turns(tmp_path):
    turns = read_sketch(tmp_path, *CROSS, *ARMS).graph.turns
    assert (turns.under("seconds")[0], turns.under("metres")[0]) == (20, 0)
    assert turns.junctions_only
    for profile in ("bike", "foot"):
        assert read_sketch(tmp_path, *CROSS, *ARMS, profile=profile).graph.turns is None
