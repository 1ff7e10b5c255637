"""Compiles Whisper checkpoints."""
