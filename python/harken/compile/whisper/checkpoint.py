"""A Whisper checkpoint's shape."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harken.checkpoints.checkpoint import BLOCK_DEPTH, MAX_DEPTH, Checkpoint, damaged
from harken.errors import ModelError

HEAD_SIZE = 64
WINDOW_FRAMES = 1500


@dataclass(frozen=True)
class Shape:
    mel_bands: int
    heads: int
    encoder_layers: int
    decoder_layers: int
    encoder_inner: int
    decoder_inner: int
    vocabulary_size: int
    text_positions: int

    @property
    def width(self) -> int:
        return self.heads * HEAD_SIZE


class WhisperCheckpoint(Checkpoint):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.shape = self._read_shape()
        self.encoder_blocks = self._read_blocks()

    def _read_shape(self) -> Shape:
        config = self.config
        if config.get("model_type") != "whisper":
            raise ModelError(f"{self.folder / 'config.json'} does not describe a Whisper model")
        size = partial(self.size, config)
        shape = Shape(
            mel_bands=size("num_mel_bins"),
            heads=size("encoder_attention_heads"),
            encoder_layers=size("encoder_layers"),
            decoder_layers=size("decoder_layers"),
            encoder_inner=size("encoder_ffn_dim"),
            decoder_inner=size("decoder_ffn_dim"),
            vocabulary_size=size("vocab_size"),
            text_positions=size("max_target_positions"),
        )
        inner = (shape.encoder_inner, shape.decoder_inner)
        needs = {
            f"attention heads of size {HEAD_SIZE}": size("d_model") == shape.width
            and size("decoder_attention_heads") == shape.heads,
            "windows of 30 s": size("max_source_positions") == WINDOW_FRAMES,
            "the GELU activation": config.get("activation_function", "gelu") == "gelu",
            f"feed-forward sizes that are multiples of {BLOCK_DEPTH}, up to {MAX_DEPTH}": all(
                n % BLOCK_DEPTH == 0 and n <= MAX_DEPTH for n in inner
            ),
        }
        self.require("Whisper", needs)
        return shape

    def _read_blocks(self) -> dict[str, Any] | None:
        """The attention mask that `harken train encoder` recorded, if it made this checkpoint."""
        match self.config.get("encoder_blocks"):
            case None:
                return None
            case {"mask": "diagonal" | "causal" as mask, "frames": int(frames)} if (
                frames > 0 and WINDOW_FRAMES % frames == 0
            ):
                return {"mask": mask, "frames": frames}
            case blocks:
                raise damaged(self.folder / "config.json", f"encoder_blocks is {blocks!r}")
