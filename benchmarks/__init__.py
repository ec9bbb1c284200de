"""Measurements of speed, size and statistical behaviour. Run `python -m benchmarks --help`."""
