"""Writes an answer as JSON or GeoJSON, and streams one that is vast."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import anyio
from pydantic_core import to_json
from starlette.responses import Response, StreamingResponse

from qroute import InvalidRequest
from qroute.queries import Answer
from qroute.queries.answer import ErrorAnswer
from qroute.queries.batch import RoutesAnswer
from qroute.queries.route import RouteAnswer
from qroute.queries.snap import SnapAnswer
from qroute.queries.within import WithinAnswer
from qroute_service.http.accept import GEOJSON, JSON, VARY, Accept
from qroute_service.http.replies import problem_document, reply

PIECE_BYTES = 1 << 20
WITH_SHAPES = (RouteAnswer, RoutesAnswer, SnapAnswer, WithinAnswer)


async def answer_reply(
    answer: Answer,
    accept: Accept,
    wrap: Callable[[Mapping[str, Any]], Any] = lambda document: document,
) -> Response:
    """`wrap` is for JSON alone, since a map takes GeoJSON only as a whole document."""
    if accept.prefers_geojson and not isinstance(answer, ErrorAnswer):
        try:
            if answer.is_large:
                return await _streamed(lambda: answer.geojson(lazily=True), GEOJSON)
            return Response(_json(answer.geojson()), 200, VARY, GEOJSON)
        except InvalidRequest as error:
            if not accept.takes_json:
                return not_acceptable(error)
    if answer.is_large:
        return await _streamed(lambda: wrap(answer.build_lazy_document()), JSON)
    return reply(wrap(answer.document()), 200, VARY)


def not_acceptable(cause: InvalidRequest) -> Response:
    error = InvalidRequest(f"{cause}; for plain JSON, accept {JSON}")
    return reply(problem_document(error, 406), 406, VARY)


async def _streamed(document: Callable[[], Any], media_type: str) -> Response:
    """A large answer is written on another thread, and a vast one only as the caller reads it."""

    def pieces() -> Iterator[bytes]:
        piece = bytearray()
        for text in _json_texts(document()):
            if len(piece) > PIECE_BYTES:
                yield bytes(piece)
                piece.clear()
            piece += text
        yield bytes(piece)

    rest = pieces()
    opening = await anyio.to_thread.run_sync(lambda: list(itertools.islice(rest, 2)))
    if len(opening) == 1:
        return Response(opening[0], 200, VARY, media_type)
    return StreamingResponse(itertools.chain(opening, rest), 200, VARY, media_type)


def _json_texts(value: Any) -> Iterator[bytes]:
    if isinstance(value, Iterator):
        yield b"["
        for at, item in enumerate(value):
            yield (b"," if at else b"") + _json(item)
        yield b"]"
    elif isinstance(value, Mapping):
        yield b"{"
        for at, (name, item) in enumerate(value.items()):
            yield (b"," if at else b"") + to_json(name) + b":"
            yield from _json_texts(item)
        yield b"}"
    else:
        yield _json(value)


def _json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null")
