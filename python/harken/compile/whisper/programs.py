"""What the programs of every device share. docs/formats.md states their inputs and outputs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from harken.compile.packing import to_half
from harken.compile.whisper.checkpoint import HEAD_SIZE, WINDOW_FRAMES, WhisperCheckpoint

Halves: TypeAlias = NDArray[np.float16]

QUERY_SCALE = np.float16(HEAD_SIZE**-0.5)

# It rises when the same inputs and outputs get better programs, so that compiling replaces them.
REVISION = 1

_ENCODER_LENGTHS = (256, 512, 1024, WINDOW_FRAMES)

# The key blocks of cpp/src/kernels/layout.h.
_BLOCK = 16
_FLOAT_BLOCK = np.dtype(
    [("keys", "<f4", (HEAD_SIZE, _BLOCK)), ("values", "<f4", (_BLOCK, HEAD_SIZE))]
)
_INT8_BLOCK = np.dtype(
    [
        ("keys", "i1", (HEAD_SIZE // 2, _BLOCK, 2)),
        ("values", "i1", (_BLOCK // 2, HEAD_SIZE, 2)),
        ("key_scales", "<f4", _BLOCK),
        ("value_scales", "<f4", _BLOCK),
    ]
)


@dataclass(frozen=True)
class Source:
    """A checkpoint, with the alignment heads and the padding of its bundle."""

    checkpoint: WhisperCheckpoint
    alignment_heads: list[list[int]]
    silence_file: Path | None
    silence_is_int8: bool
    takes_sample: bool = False

    @property
    def encoder_lengths(self) -> tuple[int, ...]:
        return _ENCODER_LENGTHS if self.silence_file or self.takes_sample else (WINDOW_FRAMES,)

    @property
    def cells(self) -> int:
        """Room for a whole text and a draft. The Neural Engine wants states in multiples of 32."""
        return (self.checkpoint.shape.text_positions // 32 + 2) * 32

    def layout(self, *, rows: int, fixed_rows: bool) -> dict[str, Any]:
        return {
            "encoder_lengths": self.encoder_lengths,
            "revision": REVISION,
            "cells": self.cells,
            "rows": rows,
            "fixed_rows": fixed_rows,
        } | ({"takes_sample": True} if self.takes_sample else {})

    def silence(self, site: int) -> tuple[Halves, Halves]:
        """An attention layer's cached keys and values, each [heads, positions, 64].

        The encoder's layers are numbered first, then the decoder's.
        """
        assert self.silence_file
        heads = self.checkpoint.shape.heads
        kind = _INT8_BLOCK if self.silence_is_int8 else _FLOAT_BLOCK
        count = heads * -(-WINDOW_FRAMES // _BLOCK)
        blocks = np.fromfile(self.silence_file, kind, count, offset=site * count * kind.itemsize)
        keys, values = blocks["keys"].swapaxes(1, 2), blocks["values"]
        if self.silence_is_int8:
            by_position = (count, _BLOCK, HEAD_SIZE)
            keys = keys.reshape(by_position) * blocks["key_scales"][..., None]
            values = values.swapaxes(2, 3).reshape(by_position) * blocks["value_scales"][..., None]
        keys, values = (x.reshape(heads, -1, HEAD_SIZE)[:, :WINDOW_FRAMES] for x in (keys, values))
        return to_half(keys), to_half(values)
