"""Writes the files of a Whisper bundle."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

from harken import _core
from harken.compile.bundle_format import Form, write_manifest
from harken.compile.compression import Compressible, fit_recipe
from harken.compile.palettes import Recipe
from harken.compile.progress import progress_bar
from harken.compile.speech import CLIPS, read_clip
from harken.compile.whisper import padding
from harken.compile.whisper.checkpoint import Shape, WhisperCheckpoint
from harken.compile.whisper.network import OUTPUT_LAYER, linear_layers, ties_embeddings
from harken.compile.whisper.onnx_cpu import write_graphs
from harken.compile.whisper.vocabulary import Vocabulary
from harken.native import runtime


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

    # With a target size, the output layer gets one palette, as the other layers do.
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
        chosen = padding.choose_padding(manifest, bundle, open_with, allow_cache=allow_cache)
    write_manifest(bundle, manifest | chosen)
    return chosen


def _fit_recipe(
    checkpoint: WhisperCheckpoint, manifest: dict[str, Any], bundle: Path, target: int, notes: Path
) -> Recipe:
    clip = read_clip(CLIPS / "check-en-1.flac")
    tokens = _core.tools.english_tokens(runtime.open_bundle(bundle), clip)  # with the prompt
    model = Compressible(
        partial(linear_layers, checkpoint),
        lambda: _core.tools.logits(runtime.open_bundle(bundle), clip, tokens, True),
        {OUTPUT_LAYER: "decoder.embed_tokens.weight"} if ties_embeddings(checkpoint) else {},
    )
    return fit_recipe(model, bundle, manifest, target, notes)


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
