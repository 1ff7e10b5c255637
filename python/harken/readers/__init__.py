"""Reads the text that users bring: scripts, subtitle files and transcripts in JSON."""
