"""Reads a Whisper checkpoint in the layout of transformers, without PyTorch."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import ml_dtypes  # noqa: F401  teaches NumPy bfloat16
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from harken.checkpoints.layouts import refuse_other_layout
from harken.checkpoints.torch_archive import read_archive
from harken.errors import ModelError

Floats: TypeAlias = NDArray[np.float32]
_Readers: TypeAlias = dict[str, Callable[[], NDArray[Any]]]

HEAD_SIZE = 64
WINDOW_FRAMES = 1500
_BLOCK_DEPTH = 32
_MAX_DEPTH = 8192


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


class Checkpoint:
    """Tensors are read one at a time, so that a large model needs little memory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        refuse_other_layout(
            str(folder), [path.name for path in (*folder.iterdir(), *folder.glob("onnx/*"))]
        )
        self.config = self.read_json("config.json")
        generation = "generation_config.json"
        self.generation = self.read_json(generation) if (folder / generation).exists() else {}
        self.shape = self._read_shape()
        self.encoder_blocks = self._read_blocks()
        self._readers = {name.removeprefix("model."): read for name, read in self._open().items()}

    def __contains__(self, name: str) -> bool:
        return name in self._readers

    def tensor(self, name: str, *shape: int) -> Floats:
        if name not in self:
            raise ModelError(f"the weights in {self.folder} lack {name}")
        values = self._readers[name]()
        if values.shape != shape:
            raise ModelError(
                f"{name} in {self.folder} is {values.shape}; config.json implies {shape}"
            )
        if values.dtype.kind in "iub":
            raise ModelError(f"{self.folder} is already quantised; compile the original weights")
        values = values.astype(np.float32, copy=False)
        if not np.isfinite(values).all():
            raise ModelError(f"{name} in {self.folder} holds NaN or infinite values")
        return values

    def setting(self, name: str) -> Any:
        """A decoding setting, from generation_config.json or, in older checkpoints, config.json."""
        value = self.generation.get(name)
        return self.config.get(name) if value is None else value

    def read_json(self, name: str) -> dict[str, Any]:
        path = self._existing(name)
        try:
            content = json.loads(path.read_bytes())
        except ValueError as error:
            raise _damaged(path, error) from error
        if not isinstance(content, dict):
            raise _damaged(path, "it holds no JSON object")
        return content

    def _existing(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file():
            raise ModelError(f"{path} is missing; download the whole checkpoint again")
        with path.open("rb") as file:
            if file.read(23) == b"version https://git-lfs":
                raise ModelError(
                    f"{path} is only a Git LFS pointer; run `git lfs pull` in its folder"
                )
        return path

    def _read_shape(self) -> Shape:
        config, path = self.config, self.folder / "config.json"
        if config.get("model_type") != "whisper":
            raise ModelError(
                f"{path} does not describe a Whisper model in the format of transformers"
            )

        def size(name: str) -> int:
            value = config.get(name)
            if not isinstance(value, int) or value < 1:
                raise _damaged(path, f"{name} is {value!r}")
            return value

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
            f"feed-forward sizes that are multiples of {_BLOCK_DEPTH}, up to {_MAX_DEPTH}": all(
                n % _BLOCK_DEPTH == 0 and n <= _MAX_DEPTH for n in inner
            ),
        }
        for need, met in needs.items():
            if not met:
                raise ModelError(f"{path} departs from Whisper's design: Harken needs {need}")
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
                raise _damaged(self.folder / "config.json", f"encoder_blocks is {blocks!r}")

    def _open(self) -> _Readers:
        for name, read in (
            ("model.safetensors", _read_safetensors),
            ("pytorch_model.bin", read_archive),
        ):
            if (self.folder / name).exists():
                files = {name}
            elif (self.folder / f"{name}.index.json").exists():
                files = set(self.read_json(f"{name}.index.json").get("weight_map", {}).values())
            else:
                continue
            readers: _Readers = {}
            for path in map(self._existing, sorted(files)):
                try:
                    readers |= read(path)
                except (SafetensorError, ValueError) as error:
                    raise _damaged(path, error) from error
            return readers
        raise ModelError(f"{self.folder / 'model.safetensors'} is missing; download it again")


def _read_safetensors(path: Path) -> _Readers:
    def read(name: str) -> NDArray[Any]:
        # Opened for each tensor, so that the pages read so far do not stay mapped.
        with safe_open(path, "np") as file:
            return np.asarray(file.get_tensor(name))

    with safe_open(path, "np") as file:
        return {name: partial(read, name) for name in file.keys()}  # noqa: SIM118


def _damaged(path: Path, cause: object) -> ModelError:
    return ModelError(f"{path} is damaged or incomplete ({cause}); delete it and download it again")
