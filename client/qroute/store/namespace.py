"""One namespace's keys, and the Lua script with those keys written into it."""

import hashlib
from importlib.resources import files

from qroute.artifacts import WORTH_PREPARING_EDGES
from qroute.callers import new_caller
from qroute.settings import Settings
from qroute.store.keys import Keys
from qroute.store.rq_layout import RQLayout

BUCKET_SECONDS = (0.002, 0.01, 0.05, 0.25, 1.0, 5.0, 30.0, 300.0)
"""The upper bounds by which the times of jobs are counted. A last bucket has none."""

_SCRIPT_FILES = (
    *("prelude", "ledger", "room", "values", "preparing", "graphs"),
    *("queue", "jobs", "names", "callers", "workers", "heartbeat", "status"),
)
_RUN = "if op[ARGV[1]] then return op[ARGV[1]](unpack(ARGV, 2)) end"
"""Follows each file, since Redis defines every function that it passes anew for each call."""


class Namespace:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.caller = new_caller().but(settings.caller, settings.priority)
        self.keys = Keys(settings.namespace)
        self.rq = RQLayout(settings.namespace)
        lua = files("qroute.store") / "lua"
        self.script = "\n".join(
            [
                f"local K, RQ = {_lua_table(self.keys.for_lua())}, {_lua_table(self.rq.for_lua())}",
                f"local DEFAULT_BUDGET = {int(settings.redis_cache_bytes)}",
                f"local WORTH_PREPARING_EDGES = {WORTH_PREPARING_EDGES}",
                f"local BUCKETS = {{{', '.join(map(str, BUCKET_SECONDS))}}}",
                *((lua / f"{name}.lua").read_text("utf-8") + _RUN for name in _SCRIPT_FILES),
                "return redis.error_reply('qroute has no such operation')",
            ]
        )
        self.sha = hashlib.sha1(self.script.encode(), usedforsecurity=False).hexdigest()


def _lua_table(strings: dict[str, str]) -> str:
    return "{" + ", ".join(f"{name} = '{text}'" for name, text in strings.items()) + "}"
