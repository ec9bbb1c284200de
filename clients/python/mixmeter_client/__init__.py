"""A client for the mixmeter service."""
