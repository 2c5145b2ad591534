"""One request: what it asks, how it is put to the client, and the waypoints of its reply."""

import math
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from qroute import NoRoute, Point, UnknownNode
from qroute.queries import Answer, ErrorAnswer, Query, SnapAnswer, SnapQuery
from qroute.settings import Settings
from qroute_service.http.osrm.budget import Budget
from qroute_service.http.osrm.errors import no_segment
from qroute_service.http.osrm.options import Options

type Document = dict[str, Any]

encode_json = msgspec.json.Encoder().encode


class Reply(NamedTuple):
    """A body that is yet to be encoded, since a large one would hold up the event loop."""

    encode_chunks: Callable[[], Iterator[bytes]]
    """It may be called twice: to measure the body, and to send it."""
    is_large: bool = False

    @classmethod
    def from_document(cls, build_document: Callable[[], Document], is_large: bool = False) -> Reply:
        """Return a reply of one chunk."""
        return cls(lambda: iter([encode_json({"code": "Ok", **build_document()})]), is_large)


class Call(NamedTuple):
    graph: str
    points: list[Point]
    options: Options
    send: Callable[[str, Query], Awaitable[Answer]]
    budget: Budget
    settings: Settings

    @property
    def radius(self) -> float:
        """A query has one for all its points. `check_radiuses` holds each to its own."""
        return max(
            math.inf if each is None else each for each in {*self.options.radiuses} or [None]
        )

    async def ask(self, query: Query, indices: Sequence[int] = ()) -> Answer:
        """The answer about these coordinates, or all. One that joins no edge is `NoSegment`."""
        answer = await self.send(self.graph, query)
        if not isinstance(answer, ErrorAnswer):
            return answer
        error, indices = answer.error, indices or range(len(self.points))
        if isinstance(error, UnknownNode) or (isinstance(error, NoRoute) and self.options.radiuses):
            await self.check_snaps(indices)
        raise error

    async def check_snaps(self, indices: Sequence[int]) -> None:
        query = SnapQuery(points=[self.points[at] for at in indices], radius=self.radius)
        if isinstance(answer := await self.send(self.graph, query), SnapAnswer):
            for index, cause in answer.unknown:
                raise no_segment(indices[index], cause)
            self.check_radiuses(indices, answer.snaps[:, 2].tolist())

    def check_radiuses(self, indices: Iterable[int], distances: Iterable[float]) -> None:
        if radiuses := self.options.radiuses:
            for at, distance in zip(indices, distances, strict=True):
                if (radius := radiuses[at]) is not None and distance > radius:
                    cause = (
                        f"it is {distance:,.1f} m from its edge, past the radius of {radius:g} m"
                    )
                    raise no_segment(at, cause)

    def waypoints(self, snaps: Iterable[Sequence[float]], names: Iterable[str]) -> list[Document]:
        """Each snap is a longitude, a latitude and a distance. Hints are of no use here."""
        hint = {"hint": ""} if self.options.generate_hints else {}
        return [
            {"location": (lon, lat), "distance": distance, "name": name, **hint}
            for (lon, lat, distance), name in zip(snaps, names, strict=True)
        ]
