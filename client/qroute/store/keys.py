"""The layout of qroute's keys. Nothing else spells one out, the Lua script included."""

import re
import uuid

from qroute.artifacts import Address, order_address

FORMAT = "v1"

GRAPH_HASH = re.compile(r"[0-9a-f]{64}")
JOB_ID = re.compile(r"[0-9a-f]{64}-[0-9a-f]{32}")


class Keys:
    """The keys of one namespace."""

    def __init__(self, namespace: str) -> None:
        self.prefix = f"{namespace}:{FORMAT}:"
        self.names = self.prefix + "names"
        self.unnamed = self.prefix + "unnamed"
        self.entries = self.prefix + "entries"
        self.migrations = self.prefix + "migrations"
        self.wakeup = self.prefix + "bell"  # as format v1 spells it
        self.background_wakeup = self.prefix + "background_wakeup"

    def graph(self, graph_hash: str) -> str:
        return f"{self.prefix}{graph_hash}:graph"

    def part(self, digest: str) -> str:
        """Versions of a graph share parts, so a part is kept under its own digest."""
        return f"{self.prefix}{digest}:part"

    def artifact(self, address: Address) -> str:
        return f"{self.prefix}{address.source}:{address.kind}:{address.digest}"

    def lock(self, address: Address) -> str:
        return f"{self.prefix}{address.source}:lock:{address.digest}"

    def result(self, job_id: str) -> str:
        graph_hash, _, digest = job_id.partition("-")
        return f"{self.prefix}{graph_hash}:result:{digest}"

    def slice_result(self, job_id: str, index: int) -> str:
        return self.result(job_id) + self.for_lua()["slice"] % index

    def derived_pattern(self, graph_hash: str) -> str:
        """Matches the keys of a graph's artifacts and results."""
        return f"{self.prefix}{graph_hash}:*:*"

    def texts(self, rq_id: str) -> str:
        """Holds a job's query if that is long, and later the queries of its slices."""
        return f"{self.prefix}texts:{rq_id}"

    def new_upload(self) -> str:
        return f"{self.prefix}upload:{uuid.uuid4().hex}"

    def new_mailbox(self) -> str:
        return f"{self.prefix}mailbox:{uuid.uuid4().hex}"

    def for_lua(self) -> dict[str, str]:
        """The script's keys. Those with a `%` are formats."""
        shared = (
            *("names", "unnamed", "revisions", "generations", "receipts", "receipt_ends"),
            *("entries", "holds", "holders", "reads"),  # the ledger
            *("reserved", "brought", "uncollected"),  # bytes by caller
            *("waiting", "running", "leases", "ended", "cancelled", "restarted"),  # jobs
            *("wanted", "preparing", "declined"),  # graphs to prepare
            *("workers", "stats", "timings", "failures", "migrations"),
            "nothing",  # never exists
        )
        families = (
            *("tier", "job", "lane", "turns", "newcomers"),
            *("line", "line_ends", "receipt", "commands"),  # by name or request
        )
        return {
            **{name: self.prefix + name for name in shared},
            **{name: f"{self.prefix}{name}:%s" for name in families},
            "wakeup": self.wakeup,
            "background_wakeup": self.background_wakeup,
            "order": self.artifact(order_address("%s")),
            "graph": self.graph("%s"),
            "part": self.part("%s"),
            "texts": self.texts("%s"),
            "slice": "-%d",
        }
