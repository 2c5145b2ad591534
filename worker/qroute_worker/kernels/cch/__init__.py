"""A customizable contraction hierarchy (Dibbelt, Strasser and Wagner), in three lifetimes.

    topology         From the arcs and an `order` of the vertices: the shortcuts.
    customization    From the weights: the cost of each CCH arc.
    upward graphs    What a search follows: every CCH arc, or the few that `pruning` keeps.

`verification` checks each. `query`, `matrix`, `phast` and `astar` answer from them.
"""
