"""Downloads from the Hugging Face hub: the only use that Harken makes of the network."""

import os
from pathlib import Path

from harken.errors import ModelError

_SIZES = ("tiny", "base", "small", "medium")
_DISTILLED = ("small.en", "medium.en", "large-v2", "large-v3", "large-v3.5")
NAMES = {
    **{name: f"openai/whisper-{name}" for size in _SIZES for name in (size, f"{size}.en")},
    **{name: f"openai/whisper-{name}" for name in ("large-v2", "large-v3", "large-v3-turbo")},
    "large-v1": "openai/whisper-large",
    "large": "openai/whisper-large-v3",
    "turbo": "openai/whisper-large-v3-turbo",
    **{f"distil-{name}": f"distil-whisper/distil-{name}" for name in _DISTILLED},
}

_DESCRIPTION = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "vocab.json",
    "added_tokens.json",
]
# Repositories often hold the weights in several forms; the first that is there is taken.
_WEIGHTS = [
    ["model.safetensors"],
    ["model.safetensors.index.json", "model-*-of-*.safetensors"],
    ["pytorch_model.bin"],
    ["pytorch_model.bin.index.json", "pytorch_model-*-of-*.bin"],
]


def download_checkpoint(repository: str) -> Path:
    for patterns in _WEIGHTS:
        folder = download(repository, _DESCRIPTION + patterns)
        if (folder / patterns[0]).exists():
            return folder
    raise ModelError(f"{repository} holds no weights in the format of transformers")


def speaker_model_file(name: str | os.PathLike[str]) -> Path:
    """A file as it is, or the ONNX model of a hub repository."""
    if Path(name).is_file():
        return Path(name)
    if not isinstance(name, str) or name.endswith(".onnx") or name.count("/") != 1:
        raise ModelError(f"the speaker model {name} is neither a file nor a hub id")

    def models(folder: Path) -> list[Path]:
        # Quantised variants add to the plain model's name.
        return sorted(folder.rglob("*.onnx"), key=lambda path: (len(path.name), path))

    try:
        found = models(download(name, ["*.onnx"], cached_only=True))
    except ModelError:
        found = []
    found = found or models(download(name, ["*.onnx"]))
    if not found:
        raise ModelError(f"{name} holds no ONNX model")
    return found[0]


def download(repository: str, patterns: list[str], *, cached_only: bool = False) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read on import
    from huggingface_hub import snapshot_download

    try:
        return Path(
            snapshot_download(repository, allow_patterns=patterns, local_files_only=cached_only)
        )
    except (
        Exception
    ) as error:  # the hub's client raises its own errors and those of its HTTP library
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"cannot download {repository}: {cause} "
            "(check the name and the network, or give a folder that holds the model)"
        ) from error
