"""Fast Whisper speech recognition.

>>> model = harken.load("small")
>>> print(model.transcribe("talk.mp4").text)
"""

from harken.cache import compile_model
from harken.errors import AudioError, Cancelled, HarkenError, ModelError, OptionError
from harken.model import Model, load
from harken.results import Cue, DroppedRange, Segment, SpeakerTurn, Transcript, Word

__all__ = [
    "AudioError",
    "Cancelled",
    "Cue",
    "DroppedRange",
    "HarkenError",
    "Model",
    "ModelError",
    "OptionError",
    "Segment",
    "SpeakerTurn",
    "Transcript",
    "Word",
    "compile_model",
    "load",
]
