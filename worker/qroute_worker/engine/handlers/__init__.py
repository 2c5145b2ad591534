"""The handler of each kind of query. Each calls the steps of the pipeline that it needs."""

from qroute_worker.engine import router
from qroute_worker.engine.handlers import alternatives, batch, matrix, prepare, snap, trips, within
from qroute_worker.engine.q_learning import handler as train

__all__ = [
    "alternatives",
    "batch",
    "matrix",
    "prepare",
    "router",
    "snap",
    "train",
    "trips",
    "within",
]
