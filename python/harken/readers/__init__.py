"""Reads the scripts, documents and subtitle files that users bring to be aligned or converted."""
