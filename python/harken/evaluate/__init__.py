"""Scoring transcripts against references. Needs the `evaluate` extra."""
