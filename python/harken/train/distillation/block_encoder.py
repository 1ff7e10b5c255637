"""Whisper's encoder under a block mask, in PyTorch: the function that the core computes."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from harken.compile.whisper.checkpoint import HEAD_SIZE, WINDOW_FRAMES
from harken.errors import OptionError

SILENT_MEL = -0.6
FRAME_SAMPLES = 320
_PADDING_FRAMES = 25


@dataclass(frozen=True)
class Blocks:
    """The "encoder_blocks" of a checkpoint's config.json. Frames are 20 ms."""

    mask: str  # "diagonal": a block attends to itself; "causal": to earlier blocks too
    frames: int

    def __post_init__(self) -> None:
        if self.frames < 1 or self.frames % 2 or WINDOW_FRAMES % self.frames:
            sizes = (n for n in range(2, WINDOW_FRAMES + 1, 2) if WINDOW_FRAMES % n == 0)
            raise OptionError(
                f"a block cannot have {self.frames} frames; give one of "
                + ", ".join(map(str, sizes))
            )

    def live_frames(self, samples: int) -> int:
        """The audio and half a second of padding, in whole blocks."""
        wanted = -(-samples // FRAME_SAMPLES) + _PADDING_FRAMES
        return min(WINDOW_FRAMES, wanted + -wanted % self.frames)


def encode_window(encoder: Any, blocks: Blocks, mel: Tensor, samples: int, tail: Tensor) -> Tensor:
    """What the decoder attends to, 1500 x width, for the mel of `samples` padded to 30 s.

    `encoder` is the WhisperEncoder of transformers, and `mel` is bands x 3000. The blocks after
    the audio are taken from `tail`, the result of `encode_silence`.
    """
    live = blocks.live_frames(samples)
    return torch.cat([_encode(encoder, blocks, mel, live), tail[live:]])


def encode_silence(encoder: Any, blocks: Blocks) -> Tensor:
    weight = encoder.conv1.weight
    mel = weight.new_full((weight.shape[1], 2 * WINDOW_FRAMES), SILENT_MEL)
    return _encode(encoder, blocks, mel, WINDOW_FRAMES)


def _encode(encoder: Any, blocks: Blocks, mel: Tensor, end: int) -> Tensor:
    """The output for the blocks before `end`. Later ones reach it only through the convolutions."""
    # The convolutions reach three mel frames on.
    x = functional.gelu(encoder.conv1(mel[None, :, : 2 * end + 2]))
    x = functional.gelu(encoder.conv2(x))[0].T[:end]
    x = encoder.embed_positions.weight[:end] + x
    for layer in encoder.layers:
        x = x + _attend(layer.self_attn, blocks, layer.self_attn_layer_norm(x))
        x = x + layer.fc2(functional.gelu(layer.fc1(layer.final_layer_norm(x))))
    states: Tensor = encoder.layer_norm(x)
    return states


def _attend(attention: Any, blocks: Blocks, x: Tensor) -> Tensor:
    """A block at a time, so that what the mask hides is never computed."""
    queries, keys, values = (
        project(x).unflatten(1, (-1, HEAD_SIZE)).transpose(0, 1)[None]
        for project in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    attended = []
    for first in range(0, len(x), blocks.frames):
        end = first + blocks.frames
        seen = slice(first if blocks.mask == "diagonal" else 0, end)
        attended.append(
            functional.scaled_dot_product_attention(
                queries[:, :, first:end], keys[:, :, seen], values[:, :, seen]
            )
        )
    output: Tensor = attention.out_proj(torch.cat(attended, 2)[0].transpose(0, 1).flatten(1))
    return output
