"""Builds a bundle's silence cache with the core, and keeps as much of it as passes the check."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harken import _core
from harken.checkpoints.checkpoint import Floats
from harken.checkpoints.whisper import WhisperCheckpoint
from harken.media import AudioReader

WHOLE = "silence.bin"
POOLED = "silence-pooled.bin"

_CLIPS = Path(__file__).parents[1] / "clips"
# The mel value of padding depends on the clip's loudness. This gain matches real speech's.
_CLIP_GAIN = np.float32(2)


def make_silence_cache(
    checkpoint: WhisperCheckpoint,
    name: str,
    bundle: Path,
    open_model: Callable[[bool], _core.Model],
    *,
    compact: bool,
) -> dict[str, Any]:
    """Return the manifest's entry. `open_model` opens the bundle with or without the cache."""
    build(open_model(False), bundle, compact=compact)
    if checkpoint.encoder_blocks:  # a block encoder was trained with this cache
        return {"enabled": True}

    clips = read_clips("check")

    def check() -> tuple[float, str | None]:
        model = open_model(True)
        verdicts = [_core.tools.check_silence_cache(model, clip) for clip in clips]
        return max(d for d, _ in verdicts), next((fault for _, fault in verdicts if fault), None)

    divergence, fault = check()
    if fault and not compact and (bundle / POOLED).exists():
        (bundle / POOLED).unlink()
        divergence, fault = check()
    if fault:
        (bundle / WHOLE).unlink()
        (bundle / POOLED).unlink(missing_ok=True)
        warnings.warn(
            f"the silence cache is off for {name}, because {fault}; "
            "short recordings will take longer",
            stacklevel=1,
        )
    return {"enabled": not fault, "divergence": divergence, "fault": fault}


def build(model: _core.Model, folder: Path, *, compact: bool = False) -> None:
    clips = [_CLIP_GAIN * clip for clip in read_clips("build")]
    _core.tools.build_silence_cache(model, clips, folder / WHOLE, compact)


def read_clips(purpose: str) -> list[Floats]:
    """The built-in clips for "build" or "check", which are stored as 16 kHz mono."""
    readers = (AudioReader(path) for path in sorted(_CLIPS.glob(f"{purpose}-*.flac")))
    return [np.concatenate([samples[0] for samples, _ in iter(r.read, None)]) for r in readers]
