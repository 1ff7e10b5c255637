"""The model compiler: from a Whisper checkpoint to a bundle that the core runs. Not public."""
