"""Fast speech recognition with Whisper and Parakeet.

>>> model = harken.load()
>>> print(model.transcribe("talk.mp4").text)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harken.errors import AudioError, Cancelled, HarkenError, ModelError, OptionError
from harken.results import (
    Cue,
    DetectedLanguage,
    DroppedRange,
    ModelInfo,
    Segment,
    SpeakerTurn,
    Transcript,
    Update,
    Word,
)

if TYPE_CHECKING:
    from harken.live import Stream
    from harken.loading.compiling import compile_model
    from harken.model import Model, load
    from harken.voice import Voice

__all__ = [
    "AudioError",
    "Cancelled",
    "Cue",
    "DetectedLanguage",
    "DroppedRange",
    "HarkenError",
    "Model",
    "ModelError",
    "ModelInfo",
    "OptionError",
    "Segment",
    "SpeakerTurn",
    "Stream",
    "Transcript",
    "Update",
    "Voice",
    "Word",
    "compile_model",
    "load",
]

# These bring in NumPy and the core, which `harken --help` should not wait for.
_LAZY = {
    "compile_model": "harken.loading.compiling",
    "Model": "harken.model",
    "Stream": "harken.live",
    "Voice": "harken.voice",
    "load": "harken.model",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'harken' has no attribute {name!r}")
        return getattr(import_module(_LAZY[name]), name)

    def __dir__() -> list[str]:
        return __all__
