"""Learning from the first 80% of Porto's taxi trips, judged on the rest; and simulated trips.

Learning is timed in a light client, from the call to the new version, with one worker. The peer is
scikit-learn's `HistGradientBoostingRegressor` as it comes, in process, on features of the same
trips. It is timed from when those are ready, and again with making them. It gives no weights to
route by.

Traces are simulated along quickest routes of over a kilometre, with a fix every 100 m and 10 m of
noise. *Found* is the part of their length that the match has, and *wrong* the rest of the match.
Both matchers run in process, and give a line.
"""

import functools
import itertools
import shutil
import tempfile
from pathlib import Path

import numpy as np
import shapely
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks import osrm
from benchmarks.timing import compare, comparisons, duration, heading, race, rounded, row, timed
from qroute import NoRoute, read_graph
from qroute_worker import Engine
from tests.support.clients import named
from tests.support.processes import Cluster
from tests.support.public_data import DATA
from tests.support.trips import Tracer, manhattan_regret, overlap, porto


def run(large, _):
    if not (DATA / "trips").exists():
        print("These need the public data, whose folder QROUTE_TEST_DATA names.")
        return
    rng = np.random.default_rng(large.seed)
    with Cluster(timeout=120) as cluster:
        cluster.worker()
        light, client = cluster.client(), cluster.client(engine=Engine())
        _accuracy(light, rng)
        print()
        heading("Manhattan, 20,000 simulated trips", "Regret by length", "After learning")
        for obeys, who in ((True, "the learned routes"), (False, "routes of their own")):
            row(f"drivers take {who}", *map(_percent, manhattan_regret(client, rng, obeys=obeys)))
        print()
        _speed(light, client)
        print()
        heading("Traces", "qroute: found, wrong", "OSRM: found, wrong", "qroute", "OSRM", "Speed")
        for city in ("monaco", "moscow", "andorra"):
            row(city.title(), *_matching(client, DATA / "maps" / f"{city}.osm.pbf", rng))


def _percent(part):
    return f"{100 * part:.1f}%"


def _named(client):
    name = named(client, porto().graph)
    client.prepare(name)
    return name


def _accuracy(client, rng):
    city = porto()
    heading("Porto", "Mean relative error", "Inside the 90% interval", "Sum of forecasts")
    for title, count, batch, options in (
        ("without `at`", city.cut, city.cut, {}),
        ("with `at`", city.cut, city.cut, {"at": True}),
        ("only 1,000 trips, without `at`", 1000, 1000, {}),
        ("5% of costs 3 to 60 times off", city.cut, city.cut, {"costs": city.corrupted(rng)}),
        ("10 trips at a time", city.cut, 10, {}),
    ):
        name, trips = _named(client), city.trips(slice(count), **options)
        for done in range(0, count, batch):
            client.learn(name, trips[done : done + batch])
        row(title, *map(_percent, city.judged(client, name, at="at" in options)))
    features, truth = _features(city.trips(slice(None), at=True)), city.seconds[city.cut :]
    later, scale = features[city.cut :], np.median((city.seconds / features[:, 0])[: city.cut])
    for title, forecasts in (
        ("one scale on the given weight", scale * later[:, 0]),
        ("gradient boosting", np.exp(_boosted(features[:, :-2]).predict(later[:, :-2]))),
        ("gradient boosting, with the hour", np.exp(_boosted(features).predict(later))),
    ):
        error, total = np.abs(forecasts / truth - 1).mean(), forecasts.sum() / truth.sum()
        row(title, _percent(error), "", _percent(total))


def _features(trips):
    """Given seconds, metres, edges, where it begins and ends, and last the hour and the day."""
    data = _columns()
    edges = np.fromiter(itertools.chain.from_iterable(trip.edges for trip in trips), int)
    first = np.cumsum([0, *(len(trip.edges) for trip in trips)])
    sums = [np.add.reduceat(data[name][edges], first[:-1]) for name in ("seconds", "metres")]
    ends = data["sources"][edges[first[:-1]]], data["targets"][edges[first[1:] - 1]]
    places = [data[axis][nodes] for nodes in ends for axis in ("lat", "lon")]
    times = np.array([(trip.at.hour, trip.at.weekday()) for trip in trips])
    return np.column_stack([*sums, np.diff(first), *places, times])


@functools.cache
def _columns():
    return dict(np.load(DATA / "trips/porto.npz"))


def _boosted(features):
    city, model = porto(), HistGradientBoostingRegressor(random_state=0)
    return model.fit(features[: city.cut], np.log(city.seconds[: city.cut]))


def _speed(light, client):
    city = porto()
    trips, later = (city.trips(some, at=True) for some in (slice(city.cut), slice(city.cut, None)))
    names, features = [_named(light) for _ in range(15)], _features(trips)
    ours, fitting, whole = race(
        names,
        lambda name: light.learn(name, trips),
        lambda _: _boosted(features),
        lambda _: _boosted(_features(trips)),
    )
    comparisons()
    for peer, theirs in (("boosting, from features", fitting), ("boosting, from trips", whole)):
        compare(f"learning {len(trips):,} trips", ours.median, peer, theirs.median)
    for what, size, count in (("one trip", 1, 200), ("4,000 trips", 4000, 9)):
        ours, theirs = race(
            [later[at : at + size] for at in range(count)],
            lambda batch: client.forecast(names[0], batch),
            lambda batch: whole.results[0].predict(_features(batch)),
        )
        compare(f"forecasting {what}, engine", ours.median, "boosting, from trips", theirs.median)


def _matching(client, path, rng):
    tracer = Tracer(graph := read_graph(path), rng)
    truths = [tracer.line_of(route) for route in tracer.routes(client, 300)]

    def ours(trace):
        try:
            return [client.match(graph, trace).geojson()["geometry"]["coordinates"]]
        except NoRoute:
            return []

    def quality(found):
        lines = [shapely.MultiLineString(list(map(tracer.line, each))) for each in found]
        sums = np.sum(list(map(overlap, truths, lines, strict=True)), axis=0) / sum(
            t.length for t in truths
        )
        return ", ".join(map(_percent, sums))

    with (
        tempfile.TemporaryDirectory() as folder,
        osrm.matcher(Path(shutil.copy(path, folder))) as peer,
    ):
        laps = [(timed(ours, [trace]), peer(trace)) for trace in map(tracer.trace, truths)]
    mine, theirs = np.median([(own.median, other[0]) for own, other in laps], axis=0)
    found = quality(own.results[0] for own, _ in laps), quality(other[1] for _, other in laps)
    return *found, duration(mine), duration(theirs), f"{rounded(theirs / mine)}x"
