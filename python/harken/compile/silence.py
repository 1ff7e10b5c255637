"""Has the core build a bundle's silence cache, and keeps as much of it as passes the check."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from harken import _core
from harken.compile.checkpoint import Checkpoint, Floats
from harken.media import AudioReader

WHOLE = "silence.bin"
POOLED = "silence-pooled.bin"

# Of int8 keys, for one head of one layer.
_BLOCK_BYTES = 2176
_WINDOW_BLOCKS = 94
_POOLED_BLOCKS = 11

_CLIPS = Path(__file__).with_name("clips")
# The mel value of padding follows the clip's loudness. This brings ours to that of real speech.
_CLIP_GAIN = np.float32(2)


def make_silence_cache(
    checkpoint: Checkpoint,
    name: str,
    bundle: Path,
    open_model: Callable[[bool], _core.Model],
    *,
    compact: bool,
) -> dict[str, Any]:
    """The manifest's entry. `open_model` opens the bundle with or without the cache."""
    build(open_model(False), bundle)
    if checkpoint.encoder_blocks:  # it was trained with this very cache
        return {"enabled": True}

    def check() -> tuple[float, str | None]:
        model = open_model(True)
        verdicts = [model.check_silence_cache(clip) for clip in read_clips("check")]
        return max(d for d, _ in verdicts), next((fault for _, fault in verdicts if fault), None)

    if compact:
        whole = (bundle / WHOLE).read_bytes()
        kept = compact_size(checkpoint) - (bundle / POOLED).stat().st_size
        (bundle / WHOLE).write_bytes(whole[-kept:])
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


def build(model: _core.Model, folder: Path) -> None:
    model.build_silence_cache([_CLIP_GAIN * clip for clip in read_clips("build")], folder / WHOLE)


def compact_size(checkpoint: Checkpoint) -> int:
    """The bytes of a compact bundle's cache, which has only pooled keys for its encoder."""
    shape = checkpoint.shape
    whole = _WINDOW_BLOCKS * (shape.encoder_layers + shape.decoder_layers)
    compact = _POOLED_BLOCKS * shape.encoder_layers + _WINDOW_BLOCKS * shape.decoder_layers
    return (whole if checkpoint.encoder_blocks else compact) * shape.heads * _BLOCK_BYTES


def read_clips(purpose: str) -> list[Floats]:
    """They are stored as 16 kHz mono."""
    readers = (AudioReader(path) for path in sorted(_CLIPS.glob(f"{purpose}-*.flac")))
    return [np.concatenate([samples[0] for samples, _ in iter(r.read, None)]) for r in readers]
