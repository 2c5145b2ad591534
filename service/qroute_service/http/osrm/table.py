"""`/table`: the durations and distances between sources and destinations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from qroute.graph.weights import SECONDS
from qroute.queries import MatrixAnswer, MatrixQuery
from qroute_service.http.osrm.calls import Call, Document, Reply, encode_json
from qroute_service.http.osrm.durations import select_duration_weight
from qroute_service.http.osrm.errors import Refusal
from qroute_worker.kernels.text import encode_rows_in_tenths

LARGE_CELLS = 100_000
CELLS_PER_QUERY = 5_000_000
"""A result is copied on its way from a worker, so a larger table is queried in blocks of rows."""


class _Block(NamedTuple):
    """Consecutive rows of a table."""

    matrices: dict[str, _Matrix]
    """By the name of their field in the response."""
    sources: list[Document]
    destinations: list[Document]
    graph_hash: str


async def table(call: Call) -> Reply:
    points, options, every = call.points, call.options, range(len(call.points))
    if len(points) < 2:
        raise Refusal("InvalidOptions", "a table takes at least 2 coordinates")
    if not options.scale_factor:
        raise Refusal("InvalidOptions", "scale_factor must be more than 0")
    sources, destinations = options.sources or every, options.destinations or every
    cell_count = len(sources) * len(destinations)
    call.settings.check("max_matrix_cells", cell_count, "matrix cells")
    blocks, row_count = list[_Block](), max(CELLS_PER_QUERY // len(destinations), 1)
    for begin in range(0, len(sources), row_count):
        pinned_call = call._replace(graph=blocks[0].graph_hash) if blocks else call
        rows = sources[begin : begin + row_count]
        blocks.append(await _query_block(pinned_call, rows, destinations))
    return Reply(lambda: _encode_table(blocks), is_large=cell_count > LARGE_CELLS)


async def _query_block(call: Call, sources: Sequence[int], destinations: Sequence[int]) -> _Block:
    """`sources` and `destinations` are indices of coordinates."""
    options, indices = call.options, [*sources, *destinations]
    annotations = options.annotations or ("duration",)
    starts, goals = ([call.points[at] for at in side] for side in (sources, destinations))
    query = MatrixQuery(
        starts=starts,
        goals=goals,
        radius=call.radius,
        with_metres="distance" in annotations,
        with_snaps=True,
    )
    answer = cast(MatrixAnswer, await call.ask(query, indices))
    assert answer.snaps is not None
    snaps, weight_names, matrices = answer.snaps.tolist(), answer.weight_names or (), {}
    if options.radiuses:
        call.check_radiuses(
            indices, (snap[2] for snap in snaps[: len(starts)] + snaps[-len(goals) :])
        )
    if "duration" in annotations:
        durations = answer.costs
        if (weight := select_duration_weight(weight_names)) != weight_names[0]:
            # Only an answer names the graph's weights, so the usual case needs no extra lookup.
            fields = {"total": weight, "with_metres": False, "with_snaps": False}
            pinned_call = call._replace(graph=answer.graph_hash)
            durations = (await pinned_call.ask(query.model_copy(update=fields))).value()
        matrices["durations"] = _Matrix(durations, options.scale_factor, SECONDS in weight_names)
    if answer.metres is not None:
        matrices["distances"] = _Matrix(answer.metres, 1.0, in_tenths=True)
    waypoints = [] if options.skip_waypoints else call.waypoints(snaps, answer.streets or ())
    sides = waypoints[: len(starts)], waypoints[-len(goals) :]
    return _Block(matrices, *sides, answer.graph_hash)


def _encode_table(blocks: list[_Block]) -> Iterator[bytes]:
    yield b'{"code":"Ok"'
    for name in blocks[0].matrices:
        for index, block in enumerate(blocks):
            yield b"," if index else b',"%b":[' % name.encode()
            yield from block.matrices[name].encode_rows()
        yield b"]"
    if destinations := blocks[0].destinations:
        sources = [waypoint for block in blocks for waypoint in block.sources]
        yield b"," + encode_json({"sources": sources, "destinations": destinations})[1:-1]
    yield b"}"


class _Matrix(NamedTuple):
    cells: NDArray[np.float64]
    scale_factor: float
    in_tenths: bool

    def encode_rows(self) -> Iterator[bytes]:
        """Yield the rows as JSON arrays between commas, in chunks. Infinity is null."""
        row_count, column_count = self.cells.shape
        rows_per_chunk = max(LARGE_CELLS // column_count, 1)
        for begin in range(0, row_count, rows_per_chunk):
            cells = self._scale_cells(self.cells[begin : begin + rows_per_chunk])
            if begin:
                yield b","
            if self.in_tenths and len(text := encode_rows_in_tenths(cells.ravel(), column_count)):
                yield text[1:-1].tobytes()
            else:
                yield encode_json(cells.tolist())[1:-1]

    def _scale_cells(self, cells: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.scale_factor == 1:
            return cells
        try:
            with np.errstate(over="raise"):
                return self.scale_factor * cells
        except FloatingPointError:
            cause = f"scale_factor={self.scale_factor:g} makes a duration overflow a float"
            raise Refusal("InvalidOptions", cause) from None
