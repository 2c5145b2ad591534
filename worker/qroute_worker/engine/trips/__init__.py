"""Learning travel times: from reported trips, to paths, to weights and forecasts.

It is imported on first use, so a route does not load its kernels.
"""
