"""The log of a worker or a gateway: one line an event, as text or as JSON."""

import functools
import json
import logging
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from json.encoder import encode_basestring_ascii
from time import time_ns

log = logging.getLogger("qroute.worker")
log.addHandler(logging.NullHandler())


@functools.lru_cache(1)
def _timestamp(ms: int) -> str:
    return datetime.fromtimestamp(ms / 1000, UTC).isoformat(timespec="milliseconds")


def line(name: str, level: str, fields: Mapping[str, object], *, as_json: bool) -> str:
    time = _timestamp(time_ns() // 1_000_000)
    if as_json:
        return json.dumps({"time": time, "level": level, "event": name, **fields})
    # As JSON strings, values cannot break the line or reach the terminal as controls.
    pairs = [
        f"{key}={encode_basestring_ascii(value) if isinstance(value, str) else value}"
        for key, value in fields.items()
    ]
    return " ".join([time, level, name, *pairs])


class _Lines(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        is_ours = record.name == log.name
        name = record.getMessage() if is_ours else record.name
        fields = dict(getattr(record, "fields", {})) if is_ours else {"cause": record.getMessage()}
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        return line(name, record.levelname.lower(), fields, as_json=self._as_json)


def log_to_stderr(*, as_json: bool) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Lines(as_json))
    logging.getLogger().addHandler(handler)  # also for the warnings of libraries
    log.setLevel(logging.INFO)
    logging.getLogger("rq.worker").setLevel(logging.WARNING)  # its own default is INFO


def event(name: str, level: int = logging.INFO, *, crash: bool = False, **fields: object) -> None:
    log.log(level, name, exc_info=crash, extra={"fields": fields})
