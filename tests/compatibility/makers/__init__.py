"""Writes samples of the formats that this checkout stores. See docs/formats.md."""
