"""Step 2: where waypoints join the search graph."""
