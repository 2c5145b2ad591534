"""Learning, forecasts and matching through a real gateway."""

import pytest

from qroute.queries.trips import MAX_TRIPS
from tests.http.test_gateway import problem
from tests.http.test_maps import GEOJSON, geojson
from tests.support.gateway import SQUARE, at

SLOW = {"nodes": ["a", "b", "c"], "cost": 60}  # its edges weigh 20
TRACE = [at(10, 2), at(60, -3), at(98, 40), at(101, 90)]


@pytest.fixture
def learned(http, square):
    return lambda: http.get(f"/v1/graphs/{square}").json()["trips"]


@pytest.mark.parametrize("copies", [10, 4000], ids=["small body", "large body"])
def test_bad_trips_are_left_out_and_the_others_count(ask, learned, copies):
    bad = [SLOW | {"cost": cost} for cost in (None, "NaN", -1)]
    bad += [SLOW | {"nodes": ["a", "c"]}, SLOW | {"at": "noon"}, 7]
    report = ask("learn?wait=60", trips=bad + [SLOW] * copies).json()
    assert [each["index"] for each in report["rejected"]] == list(range(len(bad)))
    assert report["used"] == learned() == copies
    assert report["error_before"] == pytest.approx(40 / 60)

    good, unknown = ask("forecast", trips=[{"edges": ["ab", "bc"]}, {"edges": ["x"]}]).json()[
        "forecasts"
    ]
    assert good["low"] <= good["cost"] <= good["high"]
    assert good["cost"] == pytest.approx(60, rel=0.05)
    assert unknown["code"] == "invalid_request"


def test_a_repeated_request_counts_once(http, ask, learned):
    pending = ask("learn?wait=0", trips=[SLOW], request_id="monday")
    assert pending.status_code == 202
    report = http.get(pending.headers["location"], params={"wait": 60}).json()["result"]
    assert ask("learn", trips=[SLOW], request_id="monday").json() == report
    assert problem(ask("learn", trips=[SLOW] * 2, request_id="monday")) == (409, "conflict")
    assert learned() == 1


def test_what_cannot_be_learned_is_refused(ask, learned):
    assert problem(ask("learn", trips=[{}] * (MAX_TRIPS + 1))) == (413, "limit_exceeded")
    assert problem(ask("learn", graph=SQUARE, trips=[SLOW])) == (422, "invalid_request")
    assert problem(ask("learn", trips="abc")) == (422, "invalid_request")
    assert problem(ask("forecast", trips=[SLOW])) == (422, "invalid_request")
    assert learned() == 0


def test_what_is_learned_lasts_until_it_is_dropped(http, square, ask, learned):
    ask("learn", trips=[SLOW] * 10)
    http.patch(f"/v1/graphs/{square}", json={"default_weight": "learned"}).raise_for_status()
    http.post("/v1/graphs", json=SQUARE | {"name": square}).raise_for_status()
    assert ask("routes", start="a", goal="c").json()["cost"] > 50
    http.patch(f"/v1/graphs/{square}", json={"forget": True}).raise_for_status()
    assert ask("routes", start="a", goal="c").json()["cost"] == 20
    assert ask("learn", trips=[{"points": TRACE, "cost": 50}]).json()["used"] == learned() == 1
    http.post("/v1/graphs", json=SQUARE | {"name": square, "keep_learned": False})
    assert learned() == 0


def test_a_trace_is_matched(ask):
    assert ask("match", points=TRACE).json()["edge_ids"] == ["ab", "bc"]
    line = geojson(ask("match", GEOJSON, graph=SQUARE, points=TRACE))["geometry"]["coordinates"]
    assert line == [pytest.approx(place) for place in ([10, 0], [100, 0], [100, 90])]
    assert problem(ask("match", points=TRACE[:1])) == (422, "invalid_request")


def test_a_file_of_trips_counts_once_however_often_it_is_sent(http, square):
    file = {"file": ("monday.csv", "nodes,seconds\na b,25\nb q,3\n" + "b c,12\n" * 10_000)}
    first, again = (
        http.post(f"/v1/trips/{square}", files=file, data={"request_id": "monday"}).json()
        for _ in range(2)
    )
    assert first | {"already_learned": 10_001} == again
    assert (first["used"], [each["line"] for each in first["rejected"]]) == (10_001, [3])
    assert http.get(f"/v1/graphs/{square}").json()["trips"] == 10_001
