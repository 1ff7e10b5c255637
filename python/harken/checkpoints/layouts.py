"""Recognises models that were saved for other programs, and says what to give instead."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, NoReturn

from harken.errors import ModelError


class _Layout(NamedTuple):
    name: str
    files: tuple[str, ...]  # patterns; a file that matches any identifies the layout
    remedy: str


_TRANSFORMERS_WEIGHTS = ("model.safetensors*", "model-*.safetensors", "pytorch_model*.bin*")
_USE_ORIGINAL = (
    "give the model that it was converted from: a size such as small, or a hub id or folder in "
    "the layout of transformers"
)
_LAYOUTS = (
    _Layout(
        "a LoRA adapter",
        ("adapter_config.json", "adapter_model.*"),
        "merge it into its base model with PEFT's merge_and_unload(), save that and its tokenizer "
        "with save_pretrained(), and give the saved folder",
    ),
    _Layout("a CTranslate2 (faster-whisper) model", ("model.bin",), _USE_ORIGINAL),
    _Layout("a ggml (whisper.cpp) model", ("*ggml*.bin", "*.ggml", "*.gguf"), _USE_ORIGINAL),
    _Layout("an MLX model", ("weights.npz", "weights.safetensors"), _USE_ORIGINAL),
    _Layout("an OpenVINO model", ("openvino_*",), _USE_ORIGINAL),
    _Layout("a Core ML model", ("*.mlmodelc*", "*.mlpackage*"), _USE_ORIGINAL),
    _Layout("an ONNX export", ("*encoder_model*.onnx", "*-encoder*.onnx"), _USE_ORIGINAL),
    _Layout(
        "a NeMo archive",
        ("*.nemo",),
        "convert it with the script convert_nemo_to_hf.py of transformers, and give the resulting "
        "folder; parakeet names a model that is in that layout already",
    ),
    _Layout("a TensorFlow or Flax model", ("tf_model.h5", "flax_model.msgpack"), _USE_ORIGINAL),
    _Layout(
        "a checkpoint of OpenAI's whisper package",
        ("*.pt", "*.pth"),
        "give its size instead, such as small; convert a fine-tune with the script "
        "convert_openai_to_hf.py of transformers, and give the resulting folder",
    ),
)
# A trainer saves these beside any weights.
_TRAINING_STATE = ("optimizer.pt", "scheduler.pt", "scaler.pt", "rng_state*.pth")
_GGML_MAGICS = (b"lmgg", b"GGUF")


def refuse_other_layout(model: str, files: Sequence[str]) -> None:
    """Raise if a folder or repository with these files holds its weights in another layout."""
    if _any_match(files, _TRANSFORMERS_WEIGHTS):
        return
    files = [file for file in files if not _any_match([file], _TRAINING_STATE)]
    for layout in _LAYOUTS:
        if _any_match(files, layout.files):
            raise ModelError(f"{model} is {layout.name}, which Harken cannot read; {layout.remedy}")


def refuse_file(file: Path) -> NoReturn:
    """Raise an error that explains why a file is no model: Harken needs a folder."""
    with file.open("rb") as content:
        is_ggml = content.read(4) in _GGML_MAGICS  # these are often renamed
    refuse_other_layout(str(file), ["model.ggml" if is_ggml else file.name])
    if any(file.with_name(name).exists() for name in ("config.json", "manifest.json")):
        raise ModelError(f"{file} is one file of a model; give its folder, {file.parent}")
    raise ModelError(f"{file} is a file, but a model is a size such as small, a hub id or a folder")


def _any_match(files: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(file.lower(), pattern) for file in files for pattern in patterns)
