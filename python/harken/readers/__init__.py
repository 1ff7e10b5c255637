"""Reads the scripts and subtitle files that users bring to be aligned."""
