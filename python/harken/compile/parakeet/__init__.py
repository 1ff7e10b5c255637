"""Compiles Parakeet checkpoints."""
