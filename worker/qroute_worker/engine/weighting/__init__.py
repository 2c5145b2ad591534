"""Step 1: what each arc costs for a query."""
