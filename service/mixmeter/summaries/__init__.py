"""Bounded, mergeable summaries of everything seen, and their buckets in time."""
