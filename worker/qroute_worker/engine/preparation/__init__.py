"""Builds contraction hierarchies and their metrics, mostly in the background."""
