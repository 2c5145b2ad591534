"""Geometry: snapping points to edges, and operations on a route's line."""
