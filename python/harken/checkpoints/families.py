"""Opens a checkpoint as the model family that its config.json names."""

from pathlib import Path

from harken.checkpoints.checkpoint import Checkpoint
from harken.checkpoints.parakeet import ParakeetCheckpoint
from harken.checkpoints.whisper import WhisperCheckpoint


def is_parakeet(folder: Path) -> bool:
    return str(Checkpoint(folder).config.get("model_type")).startswith("parakeet")


def open_checkpoint(folder: Path) -> WhisperCheckpoint | ParakeetCheckpoint:
    return ParakeetCheckpoint(folder) if is_parakeet(folder) else WhisperCheckpoint(folder)
