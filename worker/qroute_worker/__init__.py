"""qroute's engine, and the RQ worker that is a runtime around one."""

from qroute_worker.engine import Engine

__all__ = ["Engine"]
