"""OSRM's HTTP API, translated into queries. The profile is the graph's name."""

from qroute_service.http.osrm.serving import serve, serves

__all__ = ["serve", "serves"]
