"""The inner loops, compiled by numba. They see arrays, and know no labels, queries or Redis."""
