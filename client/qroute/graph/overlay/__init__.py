"""The overlay: what a name keeps when an upload replaces its base graph.

| Module | Job |
| --- | --- |
| `entries` | What updates added to one graph, by edge and node index |
| `overlay` | Those entries, and the fragments that hold the unmatched ones |
| `correspondence`, `proximity` | Which nodes and edges of two graphs are the same street |
| `closure_transfer`, `turn_transfer` | Move rows and turn rules along a correspondence |
| `upload` | Applies a whole overlay to a new base graph |
| `learning` | Moves learned weights along a correspondence |
| `report` | Describes what is unmatched |
| `closing` | Closes and reopens edges and nodes |
"""
