"""What a map of a graph needs: where things are, and a tile's worth of them at a time."""
