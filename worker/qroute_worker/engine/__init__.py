"""Takes a graph and a query, and returns an answer. Nothing here knows Redis or RQ.

`router.find_route` shows the five steps that every query takes, each of which is a package:
`weighting`, `snapping`, `algorithms` (to select one, and to find paths) and `assembly`.
"""

from qroute_worker.engine import handlers as handlers
from qroute_worker.engine.context import Context
from qroute_worker.engine.engine import Engine
from qroute_worker.engine.registry import Commit, Split, handles

__all__ = ["Commit", "Context", "Engine", "Split", "handles"]
