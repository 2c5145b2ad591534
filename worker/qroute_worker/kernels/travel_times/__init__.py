"""Learning travel times from trips."""
