"""Every setting and its default. Each is read from the variable `QROUTE_<NAME>`."""

import os
from typing import Annotated, Any

from pydantic import BaseModel, ByteSize, ConfigDict, Field, PositiveInt, SecretStr, ValidationError

from qroute.callers import Priority
from qroute.errors import InvalidRequest, LimitExceeded, explain

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
# Nodes and both directions of every edge are numbered in 31 bits.
GraphSize = Annotated[int, Field(gt=0, le=1_000_000_000)]


class Limits(BaseModel):
    """The largest graph that this process builds, reads or loads."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    max_nodes: GraphSize = 100_000_000
    max_edges: GraphSize = 100_000_000
    max_label_bytes: PositiveInt = 1024

    def __init__(self, **values: Any) -> None:
        variables = {name.lower(): text for name, text in os.environ.items() if text}
        for name in type(self).model_fields:
            if text := variables.get(f"qroute_{name}"):
                values.setdefault(name, text)
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InvalidRequest(f"bad setting: {explain(error)}") from None

    def check(self, setting: str, count: int, what: str) -> None:
        """Refuse `count` of `what` if that is more than `setting` allows."""
        limit = getattr(self, setting)
        if count > limit:
            raise LimitExceeded(
                f"{count:,} {what} is past the limit of {limit:,} (QROUTE_{setting.upper()})"
            )

    def check_size(self, *, nodes: int = 0, edges: int = 0) -> None:
        """Refuse a graph of this size, before its memory is spent."""
        self.check("max_nodes", nodes, "nodes")
        self.check("max_edges", edges, "edges")


class Settings(Limits):
    """The settings of clients, workers and the gateway. `docs/operating.md` explains each."""

    redis_url: SecretStr | None = None
    namespace: str = Field(default="qroute", pattern=r"^[A-Za-z0-9_-]{1,64}$")

    caller: str | None = None
    priority: Priority = "normal"
    timeout: Seconds = 30.0
    max_connections: PositiveInt = 16
    client_cache_bytes: ByteSize = ByteSize(256_000_000)
    max_waiting_jobs: PositiveInt = 100_000
    max_matrix_cells: PositiveInt = 25_000_000
    max_request_bytes: ByteSize = ByteSize(64_000_000)

    redis_cache_bytes: ByteSize = ByteSize(512_000_000)
    worker_cache_bytes: ByteSize = ByteSize(2_000_000_000)
    prepare_unasked: bool = True
    job_time_limit: Seconds = 600.0
    lease: Seconds = 5.0
    max_attempts: PositiveInt = 3
    log_json: bool = False

    processes: int = Field(default=1, ge=1, le=256)
    token: SecretStr | None = None
    max_body_bytes: ByteSize = ByteSize(256_000_000)
    max_parse_bytes: ByteSize = ByteSize(4_000_000_000)
    max_http_connections: PositiveInt = 2000
    # Its host goes into a Content-Security-Policy.
    base_map: str | None = Field(default=None, pattern=r"^https?://[A-Za-z0-9.-]+(:[0-9]+)?/\S+$")
    base_map_credit: str = ""
