"""Turns a model's name and a device into a verified bundle, compiling it on first use."""
