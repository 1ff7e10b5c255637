"""Reads a checkpoint's files in the layout of transformers, without PyTorch."""

import json
from collections.abc import Callable, Mapping
from functools import cached_property, partial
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

# A matrix that the core multiplies has a multiple of BLOCK_DEPTH inputs, up to MAX_DEPTH.
BLOCK_DEPTH = 32
MAX_DEPTH = 8192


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

    @cached_property
    def _readers(self) -> _Readers:
        return {name.removeprefix("model."): read for name, read in self._open().items()}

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

    def size(self, config: Mapping[str, Any], name: str, default: int | None = None) -> int:
        """A positive whole number from a part of config.json."""
        value = config.get(name, default)
        if not isinstance(value, int) or value < 1:
            raise damaged(self.folder / "config.json", f"{name} is {value!r}")
        return value

    def require(self, family: str, needs: Mapping[str, bool]) -> None:
        """Raise for the first of the needs that is not met."""
        for need, met in needs.items():
            if not met:
                raise ModelError(
                    f"{self.folder / 'config.json'} departs from {family}'s design: "
                    f"Harken needs {need}"
                )

    def read_json(self, name: str) -> dict[str, Any]:
        path = self._existing(name)
        try:
            content = json.loads(path.read_bytes())
        except ValueError as error:
            raise damaged(path, error) from error
        if not isinstance(content, dict):
            raise damaged(path, "it holds no JSON object")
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
                    raise damaged(path, error) from error
            return readers
        raise ModelError(f"{self.folder / 'model.safetensors'} is missing; download it again")


def _read_safetensors(path: Path) -> _Readers:
    def read(name: str) -> NDArray[Any]:
        # Opened for each tensor, so that the pages read so far do not stay mapped.
        with safe_open(path, "np") as file:
            return np.asarray(file.get_tensor(name))

    with safe_open(path, "np") as file:
        return {name: partial(read, name) for name in file.keys()}  # noqa: SIM118


def damaged(path: Path, cause: object) -> ModelError:
    return ModelError(f"{path} is damaged or incomplete ({cause}); delete it and download it again")
