"""Writes the files of a Whisper bundle."""

import warnings
from pathlib import Path
from typing import Any

from harken import _core
from harken.compile.bundle_format import Form, write_manifest
from harken.compile.palettes import Recipe
from harken.compile.progress import progress_bar
from harken.compile.whisper import padding
from harken.compile.whisper.checkpoint import Shape, WhisperCheckpoint
from harken.compile.whisper.compression import (
    ProbeNotes,
    check_reachable,
    choose_recipe,
    measure_sensitivity,
    replaced_size,
)
from harken.compile.whisper.onnx_cpu import write_graphs
from harken.compile.whisper.vocabulary import Vocabulary
from harken.native import runtime

_MANIFEST_GROWTH = 2**16  # bytes: for the recipe, a sample's plan and the graphs' longer names


def write_bundle(
    checkpoint: WhisperCheckpoint, manifest: dict[str, Any], form: Form, bundle: Path, notes: Path
) -> None:
    """Adds Whisper's entries to `manifest` too."""
    shape = checkpoint.shape
    vocabulary = Vocabulary(checkpoint)
    tokens = vocabulary.describe()
    manifest |= {
        "architecture": {**vars(shape), "alignment_heads": _alignment_heads(checkpoint)},
        "tokens": tokens,
        "defaults": vocabulary.defaults(),
        # Turbo and the distilled models were trained on transcription alone.
        "translates": bool(tokens["languages"]) and shape.decoder_layers >= shape.encoder_layers,
    }
    if checkpoint.encoder_blocks:
        manifest["architecture"]["encoder_blocks"] = checkpoint.encoder_blocks
    (bundle / "tokenizer.bin").write_bytes(vocabulary.to_bytes())

    # A target size leaves no room for the second, 4-bit output layer.
    rough_tokens = 0 if form.target_size else tokens["end"]
    chosen = _write_network(checkpoint, manifest, bundle, rough_tokens=rough_tokens)
    if form.target_size:
        recipe = _fit_recipe(checkpoint, manifest, bundle, form.target_size, notes)
        manifest |= {"target_size": form.target_size, "palettes": recipe}
        # The recipe leaves room for the silence cache only if the plain weights can use it.
        allow_cache = chosen["silence_cache"]["enabled"]
        chosen = _write_network(checkpoint, manifest, bundle, recipe, allow_cache=allow_cache)
    manifest |= chosen


def _write_network(
    checkpoint: WhisperCheckpoint,
    manifest: dict[str, Any],
    bundle: Path,
    recipe: Recipe | None = None,
    *,
    rough_tokens: int = 0,
    allow_cache: bool = True,
) -> padding.Entries:
    """Write the weights, graphs and padding, after which the bundle can be opened."""
    parameters = _linear_parameters(checkpoint.shape)

    def open_with(entries: padding.Entries) -> _core.Model:
        write_manifest(bundle, manifest | entries)
        bar.update(parameters // 3)
        return runtime.open_bundle(bundle)

    with progress_bar(f"Compiling {manifest['name']}", 3 * parameters) as bar:
        precision = manifest["precision"]
        write_graphs(checkpoint, precision, bundle, bar.update, recipe or {}, rough_tokens)
        chosen = padding.choose_padding(
            manifest, bundle, open_with, compact=recipe is not None, allow_cache=allow_cache
        )
    write_manifest(bundle, manifest | chosen)
    return chosen


def _fit_recipe(
    checkpoint: WhisperCheckpoint, manifest: dict[str, Any], bundle: Path, target: int, notes: Path
) -> Recipe:
    files = (path for path in bundle.iterdir() if path.name not in (padding.WHOLE, padding.POOLED))
    other_bytes = sum(path.stat().st_size for path in files) - replaced_size(checkpoint, bundle)
    other_bytes += _MANIFEST_GROWTH
    if (bundle / padding.WHOLE).exists():
        other_bytes += _core.tools.compact_silence_size(runtime.open_bundle(bundle))
    check_reachable(checkpoint, other_bytes, target)
    with progress_bar(f"Probing {manifest['name']}", _linear_parameters(checkpoint.shape)) as bar:
        matrices = measure_sensitivity(
            checkpoint,
            bundle,
            padding.read_clip(padding.CLIPS / "check-en-1.flac"),
            bar.update,
            ProbeNotes(notes, manifest["source"]),
        )
    return choose_recipe(matrices, target - other_bytes)


def _alignment_heads(checkpoint: WhisperCheckpoint) -> list[list[int]]:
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
