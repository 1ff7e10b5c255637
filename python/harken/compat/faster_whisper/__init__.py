"""faster-whisper's interface on Harken. docs/switching.md lists what differs."""

from harken.compat.faster_whisper.audio import decode_audio
from harken.compat.faster_whisper.transcribe import BatchedInferencePipeline, WhisperModel
from harken.compat.faster_whisper.utils import available_models, download_model, format_timestamp
from harken.compat.faster_whisper.version import __version__

__all__ = [
    "BatchedInferencePipeline",
    "WhisperModel",
    "__version__",
    "available_models",
    "decode_audio",
    "download_model",
    "format_timestamp",
]
