"""The built-in clips of synthetic speech, with which the compiler builds and checks a bundle."""

from pathlib import Path

import numpy as np

from harken.checkpoints.checkpoint import Floats
from harken.media import AudioReader

CLIPS = Path(__file__).with_name("clips")


def read_clip(path: Path) -> Floats:
    """They are stored as 16 kHz mono."""
    reader = AudioReader(path)
    return np.concatenate([samples[0] for samples, _ in iter(reader.read, None)])
