"""Step 5: typed results from paths."""
