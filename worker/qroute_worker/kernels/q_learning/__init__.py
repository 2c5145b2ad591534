"""Q-tables: the two methods that learn one, its verification, and the paths that follow from it."""
