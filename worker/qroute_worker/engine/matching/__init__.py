"""Map matching of GPS traces. It is imported on first use, so a route does not load its kernels."""
