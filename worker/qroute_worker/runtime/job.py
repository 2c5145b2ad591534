"""Reads the request out of RQ's record of a job, and runs nothing that the record may name."""

import json
import zlib

from qroute.errors import JobFailed, quoted
from qroute.queries import read_query
from qroute.store import texts
from qroute.store.jobs import Request
from qroute.store.keys import GRAPH_HASH
from qroute.store.leases import Claim
from qroute.store.migrations.results import migrate_query_fields
from qroute.store.rq_layout import TASK
from qroute_worker.runtime.store import Store

_HOOKS = (b"success_callback_name", b"failure_callback_name", b"stopped_callback_name", b"webhooks")


def read_request(claim: Claim, store: Store) -> Request:
    """Raises `JobFailed` unless this is a job as qroute's clients submit it."""
    if any(claim.record.get(hook) for hook in _HOOKS):
        raise JobFailed("the job names a callback or a webhook, which qroute never runs")
    try:
        data = claim.record[b"data"]
        # RQ compresses it whenever it saves a job.
        function, instance, arguments, keywords = json.loads(
            data if data.startswith(b"[") else zlib.decompress(data)
        )
    except (KeyError, ValueError, TypeError, RecursionError, zlib.error) as error:
        raise JobFailed(f"the job's record is malformed ({type(error).__name__})") from None
    if function != TASK or instance or keywords:
        raise JobFailed(f"the job names {quoted(function)}, which is not qroute's task")
    match arguments:
        case [str(graph_hash), str() | int() as given] if GRAPH_HASH.fullmatch(graph_hash):
            text = given if isinstance(given, str) else store.run(texts.read, claim.whole, given)
            query = read_query(text, migrate_query_fields)
            # A result is found by its request, so it must not be the answer to another.
            if claim.is_slice or query.compute_job_id(graph_hash, text) == claim.job_id:
                return Request(claim.job_id, graph_hash, query, text)
    raise JobFailed("the job's arguments do not match its id")
