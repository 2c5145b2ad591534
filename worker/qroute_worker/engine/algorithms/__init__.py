"""Steps 3 and 4: `selection` chooses an algorithm, which finds paths and matrices."""
