"""The HTTP service: routes, errors, limits, keys and metrics."""
