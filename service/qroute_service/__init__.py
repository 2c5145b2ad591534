"""The ways to run qroute: the command line, the HTTP gateway, and all in one process."""

from qroute_service.stack import embedded

__all__ = ["embedded"]
