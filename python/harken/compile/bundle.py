"""Assembles a bundle in a private folder, and moves it into place only when it is whole."""

import hashlib
import json
import os
import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from harken import _core, hub, runtime
from harken.cache import MANIFEST, TRAINED_DRAFTER
from harken.compile.checkpoint import Checkpoint, Floats, Shape
from harken.compile.onnx_cpu import write_graphs
from harken.compile.vocabulary import Vocabulary
from harken.errors import ModelError
from harken.media import AudioReader

_CLIPS = Path(__file__).with_name("clips")
# The build puts these beside the extension module, which an editable install keeps elsewhere.
_SMALL_MODELS = Path(_core.__file__).with_name("models")
_SILENCE = "silence.bin"
# The mel value of padding follows the clip's loudness. This brings ours to that of real speech.
_CLIP_GAIN = np.float32(2)


def ensure_bundle(source: Path | str, identity: str, precision: str, destination: Path) -> None:
    """Leave a whole bundle of `source`, a folder or hub id, at `destination`."""
    destination = destination.resolve()
    staging = destination.with_name(f".{destination.name}.partial")
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        # Whoever loses a race waits here, and then finds the winner's bundle.
        with FileLock(destination.with_name(f".{destination.name}.lock")):
            if _is_whole(destination, identity, precision):
                return
            _check_replaceable(destination)
            folder = source if isinstance(source, Path) else hub.download_checkpoint(source)
            name = source.name if isinstance(source, Path) else source
            shutil.rmtree(staging, ignore_errors=True)  # left by a process that was killed
            try:
                _compile(Checkpoint(folder), name, identity, precision, staging / "new")
                if (destination / TRAINED_DRAFTER).exists():  # it cannot be made again so easily
                    shutil.copy(destination / TRAINED_DRAFTER, staging / "new")
                if destination.exists():
                    destination.rename(staging / "old")
                (staging / "new").rename(destination)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise ModelError(f"cannot compile {source} into {destination}: {error}") from error


def _is_whole(bundle: Path, identity: str, precision: str) -> bool:
    try:
        manifest = json.loads((bundle / MANIFEST).read_bytes())
        made = (manifest["format"], manifest["source"], manifest["precision"])
        return made == (_core.BUNDLE_FORMAT, identity, precision) and all(
            _describe_file(bundle / name) == entry for name, entry in manifest["files"].items()
        )
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _check_replaceable(destination: Path) -> None:
    own = {
        MANIFEST,
        _SILENCE,
        "weights.bin",
        "weights.json",
        "tokenizer.bin",
        "encoder.onnx",
        "decoder.onnx",
    }
    own |= {path.name for path in _SMALL_MODELS.iterdir()}
    present = {path.name for path in destination.iterdir()} if destination.exists() else set()
    present = {name for name in present - {TRAINED_DRAFTER} if not name.endswith(".partial")}
    # One file with a common name does not make a bundle.
    if present and not (present <= own and len(present) > len(own) / 2):
        raise ModelError(f"{destination} holds other files; give a new or empty folder")


def _compile(
    checkpoint: Checkpoint, name: str, identity: str, precision: str, bundle: Path
) -> None:
    shape = checkpoint.shape
    vocabulary = Vocabulary(checkpoint)
    tokens = vocabulary.describe()
    manifest: dict[str, Any] = {
        "format": _core.BUNDLE_FORMAT,
        "name": os.fsencode(name).decode(errors="replace"),
        "source": identity,
        "precision": precision,
        "architecture": {**vars(shape), "alignment_heads": _alignment_heads(checkpoint)},
        "tokens": tokens,
        # Turbo and the distilled models were trained on transcription alone.
        "translates": bool(tokens["languages"]) and shape.decoder_layers >= shape.encoder_layers,
        "files": {},
    }
    shutil.copytree(_SMALL_MODELS, bundle, copy_function=shutil.copyfile)
    (bundle / "tokenizer.bin").write_bytes(vocabulary.to_bytes())

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    with tqdm(
        desc=f"Compiling {name}", total=1, bar_format=layout, disable=None, leave=False
    ) as bar:
        share = 0.3 / _linear_parameters(shape)
        index = write_graphs(checkpoint, precision, bundle, lambda count: bar.update(count * share))
        (bundle / "weights.json").write_text(json.dumps(index), encoding="utf-8")
        manifest["silence_cache"] = _make_silence_cache(bundle, manifest, bar)
        manifest["files"] = {
            path.name: _describe_file(path)
            for path in sorted(bundle.iterdir())
            if path.name != MANIFEST
        }
    _write_manifest(bundle, manifest)
    # Otherwise a power cut could keep the rename and lose the content.
    for path in bundle.iterdir():
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _make_silence_cache(bundle: Path, manifest: dict[str, Any], bar: "tqdm[Any]") -> dict[str, Any]:
    def open_model(*, with_cache: bool) -> _core.Model:
        _write_manifest(bundle, {**manifest, "silence_cache": {"enabled": with_cache}})
        return runtime.open_bundle(bundle)

    examples = [_CLIP_GAIN * clip for clip in _read_clips("build")]
    open_model(with_cache=False).build_silence_cache(examples, bundle / _SILENCE)
    bar.update(0.4)
    model, clips = open_model(with_cache=True), _read_clips("check")
    verdicts = []
    for clip in clips:
        verdicts.append(model.check_silence_cache(clip))
        bar.update(0.25 / len(clips))
    del model  # Windows cannot delete a mapped file

    fault = next((fault for _, fault in verdicts if fault), None)
    if fault:
        (bundle / _SILENCE).unlink()
        warnings.warn(
            f"the silence cache is off for {manifest['name']}, because {fault}; "
            "short recordings will take longer",
            stacklevel=1,
        )
    return {"enabled": not fault, "divergence": max(d for d, _ in verdicts), "fault": fault}


def _alignment_heads(checkpoint: Checkpoint) -> list[list[int]]:
    """The checkpoint's own, unless they were copied from a model of another shape."""
    shape = checkpoint.shape
    heads = [[layer, head] for layer in range(shape.decoder_layers) for head in range(shape.heads)]
    listed = checkpoint.setting("alignment_heads")
    if isinstance(listed, list) and listed and all(pair in heads for pair in listed):
        return [pair for pair in heads if pair in listed]
    if listed:
        warnings.warn(
            f"{checkpoint.folder} lists alignment heads that the model does not have; "
            "word times will use the upper half of the decoder",
            stacklevel=1,
        )
    return heads[shape.decoder_layers // 2 * shape.heads :]


def _linear_parameters(shape: Shape) -> int:
    encoder = shape.encoder_layers * (4 * shape.width + 2 * shape.encoder_inner)
    decoder = shape.decoder_layers * (8 * shape.width + 2 * shape.decoder_inner)
    return shape.width * (encoder + decoder + shape.vocabulary_size)


def _read_clips(purpose: str) -> list[Floats]:
    """They are stored as 16 kHz mono."""
    readers = (AudioReader(path) for path in sorted(_CLIPS.glob(f"{purpose}-*.flac")))
    return [np.concatenate([samples[0] for samples, _ in iter(r.read, None)]) for r in readers]


def _describe_file(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"size": path.stat().st_size, "sha256": digest}


def _write_manifest(bundle: Path, manifest: dict[str, Any]) -> None:
    (bundle / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
