"""A Parakeet checkpoint's shape, tokens and languages."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harken import _core
from harken.checkpoints.checkpoint import BLOCK_DEPTH, MAX_DEPTH, Checkpoint, damaged
from harken.checkpoints.tokenizer import read_token_ids
from harken.errors import ModelError

_MAX_MEL_FRAMES = 3000  # as in cpp/src/families/parakeet/shape.h


@dataclass(frozen=True)
class Shape:
    mel_bands: int
    frame_size: int
    fft_size: int
    preemphasis: float
    subsampling: int
    subsampling_channels: int
    width: int
    heads: int
    encoder_layers: int
    inner: int
    convolution_taps: int
    predictor_width: int
    predictor_layers: int
    vocabulary_size: int
    blank: int
    durations: list[int]
    max_symbols: int

    @property
    def max_frames(self) -> int:
        return -(-_MAX_MEL_FRAMES // self.subsampling)

    @property
    def subsampled_width(self) -> int:
        return self.subsampling_channels * (self.mel_bands // self.subsampling)


class ParakeetCheckpoint(Checkpoint):
    """A setting that the checkpoint leaves out has the default of transformers."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        if not self.config["model_type"].startswith("parakeet_tdt"):  # other heads are left out
            raise ModelError(
                f"{folder} is a {self.config['model_type']} model, but Harken runs only Parakeet's "
                "TDT models, such as nvidia/parakeet-tdt-0.6b-v3"
            )
        self.encoder = self.config.get("encoder_config") or {}
        self.front_end = self._read_front_end()
        if not (isinstance(self.encoder, dict) and isinstance(self.front_end, dict)):
            raise damaged(folder / "config.json", "its encoder or front end is not an object")
        self.shape = self._read_shape()
        self._check_design()

    def tokens(self) -> list[bytes]:
        """Each token's text. Bytes follow the model's own, so that any text can be written."""
        tokens = [b""] * self.shape.vocabulary_size
        for text, token in read_token_ids(self).items():
            if not 0 <= token < len(tokens) or token == self.shape.blank:
                continue
            if byte := re.fullmatch(r"<0x([0-9A-F]{2})>", text):
                tokens[token] = bytes.fromhex(byte[1])
            elif not re.fullmatch(r"<\|.+\|>|<unk>|<pad>|</?s>", text):
                tokens[token] = text.replace("▁", " ").encode(errors="replace")
        return tokens + [bytes([byte]) for byte in range(256)]

    def languages(self) -> list[str]:
        """Those that the model card lists, since nothing else in a checkpoint names them."""
        from huggingface_hub import metadata_load

        try:
            listed = (metadata_load(self.folder / "README.md") or {}).get("language")
        except Exception:  # a missing or broken card only leaves the languages unknown
            return []
        names = listed if isinstance(listed, list) else [listed]
        # YAML reads Norwegian's code, no, as false.
        codes = [_core.language_code("no" if name is False else str(name)) for name in names]
        is_clear = all(_core.language_name(code) != code for code in codes)
        return list(dict.fromkeys(codes)) if is_clear else []

    def _read_front_end(self) -> Any:
        if (self.folder / "preprocessor_config.json").exists():
            return self.read_json("preprocessor_config.json")
        if (self.folder / "processor_config.json").exists():
            return self.read_json("processor_config.json").get("feature_extractor", {})
        return {}

    def _read_shape(self) -> Shape:
        top, encoder, front = (
            partial(self.size, part) for part in (self.config, self.encoder, self.front_end)
        )
        return Shape(
            mel_bands=encoder("num_mel_bins", 80),
            frame_size=front("win_length", 400),
            fft_size=front("n_fft", 512),
            preemphasis=self.front_end.get("preemphasis", 0.97) or 0,
            subsampling=encoder("subsampling_factor", 8),
            subsampling_channels=encoder("subsampling_conv_channels", 256),
            width=encoder("hidden_size", 1024),
            heads=encoder("num_attention_heads", 8),
            encoder_layers=encoder("num_hidden_layers", 24),
            inner=encoder("intermediate_size", 4096),
            convolution_taps=encoder("conv_kernel_size", 9),
            predictor_width=top("decoder_hidden_size", 640),
            predictor_layers=top("num_decoder_layers", 2),
            vocabulary_size=top("vocab_size", 8193),
            blank=self.config.get("blank_token_id", 8192),
            durations=self.config.get("durations", [0, 1, 2, 3, 4]),
            max_symbols=top("max_symbols_per_step", 10),
        )

    def _check_design(self) -> None:
        shape, encoder = self.shape, self.encoder
        depths = (
            shape.subsampling_channels,
            shape.subsampled_width,
            shape.width,
            shape.inner,
            shape.predictor_width,
        )
        front_end = (
            self.front_end.get("sampling_rate", 16000),
            self.front_end.get("hop_length", 160),
        )
        kernel = encoder.get("subsampling_conv_kernel_size", 3)
        stride = encoder.get("subsampling_conv_stride", 2)
        activations = (
            encoder.get("hidden_act", "silu"),
            encoder.get("subsampler_hidden_act", "relu"),
            self.config.get("hidden_act", "relu"),
        )
        has_whole_heads = shape.width % (shape.heads * BLOCK_DEPTH) == 0
        needs = {
            "16 kHz audio in steps of 10 ms": front_end == (16000, 160),
            "a subsampling factor of 4, 8 or 16": shape.subsampling in (4, 8, 16),
            "mel bands that the subsampling divides": shape.mel_bands % shape.subsampling == 0,
            "subsampling kernels of 3, at a stride of 2": (kernel, stride) == (3, 2),
            "SiLU in the layers, and ReLU elsewhere": activations == ("silu", "relu", "relu"),
            f"attention heads of a multiple of {BLOCK_DEPTH}": has_whole_heads,
            "a convolution kernel of an odd size": shape.convolution_taps % 2 == 1,
            f"widths that are multiples of {BLOCK_DEPTH}, up to {MAX_DEPTH}": all(
                depth % BLOCK_DEPTH == 0 and depth <= MAX_DEPTH for depth in depths
            ),
            "a blank token in the vocabulary": shape.blank in range(shape.vocabulary_size),
            "a list of durations": isinstance(shape.durations, list)
            and {type(duration) for duration in shape.durations} == {int},
        }
        self.require("Parakeet", needs)
