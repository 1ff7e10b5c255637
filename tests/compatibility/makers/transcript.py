"""A transcript with every optional field."""

from dataclasses import replace

import numpy as np

import harken
from harken.writers import write
from helpers import clip, silence


def make(output):
    conversation = np.concatenate([clip("a"), silence(0.8), clip("b")])
    result = harken.load("tiny").transcribe(conversation, speakers=2)
    dropped = harken.DroppedRange(6.0, 6.5, "an example")
    result = replace(result, warnings=("an example: é 音声",), dropped=(dropped,))
    write(result, output / "transcript.json")
