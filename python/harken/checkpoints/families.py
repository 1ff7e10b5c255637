"""Opens a checkpoint as the model family that its config.json names."""

from pathlib import Path

from harken.checkpoints.checkpoint import Checkpoint
from harken.checkpoints.parakeet import ParakeetCheckpoint
from harken.checkpoints.whisper import WhisperCheckpoint


def open_checkpoint(folder: Path) -> WhisperCheckpoint | ParakeetCheckpoint:
    is_parakeet = str(Checkpoint(folder).config.get("model_type")).startswith("parakeet")
    return ParakeetCheckpoint(folder) if is_parakeet else WhisperCheckpoint(folder)
