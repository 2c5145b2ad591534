"""Dijkstra's algorithm in one and two directions, alternative paths, and their verification."""
