"""Q-learning: the classic `Sampling` method, `Sweep`, their cached Q-tables, and `train`."""
