"""Files, bytes and arrays as a lazy stream of sample blocks.

The core downmixes, resamples and checks for non-finite samples. This package decodes, and converts
only what has to share one layout before the core sees it.
"""

from harken.media.arrays import Block, live_block
from harken.media.reader import AudioInput, AudioReader, duration_of
from harken.media.tracks import Track, TrackChoice

__all__ = [
    "AudioInput",
    "AudioReader",
    "Block",
    "Track",
    "TrackChoice",
    "duration_of",
    "live_block",
]
