"""Batch methods: mixtures fitted to a sample, and calibration of a classifier."""
