"""Assembles a bundle in a private folder, and moves it into place only when it is complete."""

import json
import os
import re
import shutil
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from harken import _core
from harken.checkpoints import hub
from harken.checkpoints.checkpoint import Checkpoint, Shape
from harken.checkpoints.vocabulary import Vocabulary
from harken.compile import silence
from harken.compile.bundle_format import (
    BUNDLE_FORMAT,
    MANIFEST,
    TRAINED_DRAFTER,
    Form,
    is_outdated,
    outdated_note,
)
from harken.compile.compression import (
    check_reachable,
    choose_recipe,
    measure_sensitivity,
    replaced_size,
)
from harken.compile.folders import bundle_lock, describe_files, replacing_folder
from harken.compile.onnx_cpu import WEIGHTS, write_graphs
from harken.compile.packing import WeightFormat, unpack
from harken.compile.palettes import Recipe
from harken.errors import ModelError
from harken.native import runtime

# The build puts these beside the extension module, which an editable install keeps elsewhere.
_SMALL_MODELS = Path(_core.__file__).with_name("models")
_DEVICE_FOLDER = re.compile(r"(onnx|coreml)\.v\d+")
_MANIFEST_GROWTH = 2**16  # bytes: room for the recipe, and for the graphs' longer names


def ensure_bundle(source: Path | str, identity: str, form: Form, destination: Path) -> None:
    """Ensure that `destination` holds an intact bundle of `source`, a folder or hub id."""
    destination = destination.resolve()
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with bundle_lock(destination):
            if _is_whole(destination, identity, form):
                return
            _check_replaceable(destination)
            folder = source if isinstance(source, Path) else hub.download_checkpoint(source)
            with replacing_folder(destination) as new:
                _compile(Checkpoint(folder), _name(source), identity, form, new)
                if (destination / TRAINED_DRAFTER).exists():  # keep it: it is costly to train again
                    shutil.copy(destination / TRAINED_DRAFTER, new)
    except OSError as error:
        raise ModelError(f"cannot compile {source} into {destination}: {error}") from error


def upgrade_bundle(
    source: Path | str, identity: str, form: Form, bundle: Path, *, offline: bool
) -> None:
    """Compile an outdated bundle again, keeping what was added to it; or leave it, and warn."""
    fetch = hub.cached_checkpoint if offline else hub.download_checkpoint
    try:
        with bundle_lock(bundle.resolve()):
            if not is_outdated(bundle):  # another process was first
                return
            _check_replaceable(bundle)
            checkpoint = Checkpoint(source if isinstance(source, Path) else fetch(source))
            check_same_model(checkpoint, bundle)
            with replacing_folder(bundle.resolve()) as new:
                _compile(checkpoint, _name(source), identity, form, new)
                for path in bundle.iterdir():
                    if path.name == TRAINED_DRAFTER:
                        shutil.copy(path, new)
                    elif _DEVICE_FOLDER.fullmatch(path.name):
                        shutil.copytree(path, new / path.name)
    except (ModelError, OSError, ValueError, LookupError) as error:
        with suppress(OSError):  # with a read-only cache, the warning repeats each time
            outdated_note(bundle).touch()
        remedy = f"to gain the speed, run `harken compile {source}`" if offline else error
        warnings.warn(
            f"{bundle} is from an earlier Harken, and works, but more slowly; {remedy}",
            stacklevel=1,
        )


def check_same_model(checkpoint: Checkpoint, bundle: Path) -> None:
    """Raise if `bundle` was compiled from other weights, as when a hub model has changed."""
    index, width = json.loads((bundle / "weights.json").read_bytes()), checkpoint.shape.width

    def stored(name: str, kind: type, count: int) -> Any:
        return np.fromfile(bundle / WEIGHTS, kind, count, offset=index[name]["offset"])

    biases = ("encoder.layer_norm.bias", "decoder.layer_norm.bias")
    same = all(
        np.array_equal(stored(name, np.float32, width), checkpoint.tensor(name, width))
        for name in biases
    )
    # A merged LoRA leaves those biases unchanged, but changes the query weights.
    queries = "decoder.layers.0.encoder_attn.q_proj"
    if same and {f"{queries}.packed", f"{queries}.scales"} <= index.keys():
        scales = stored(f"{queries}.scales", np.float32, width)
        rounded = unpack(stored(f"{queries}.packed", np.uint8, width * width), scales)
        weight = checkpoint.tensor(f"{queries}.weight", width, width)
        layouts = (weight, WeightFormat.of("int8", width).transform(weight))
        same = any((np.abs(rounded - exact) <= scales[:, None]).all() for exact in layouts)
    if not same:
        raise ModelError(f"the model has changed since {bundle} was compiled; delete that")


def _name(source: Path | str) -> str:
    return source.name if isinstance(source, Path) else source


def _is_whole(bundle: Path, identity: str, form: Form) -> bool:
    try:
        manifest = json.loads((bundle / MANIFEST).read_bytes())
        made = (manifest["source"], Form(manifest["precision"], manifest.get("target_size")))
        if made == (identity, form):
            _core.verify_bundle(bundle)
        return made == (identity, form)
    except (ModelError, OSError, ValueError, LookupError, TypeError):
        return False


def _check_replaceable(destination: Path) -> None:
    own = {
        MANIFEST,
        silence.WHOLE,
        silence.POOLED,
        "weights.bin",
        "weights.json",
        "tokenizer.bin",
        "encoder.onnx",
        "decoder.onnx",
    }
    own |= {path.name for path in _SMALL_MODELS.iterdir()}
    present = {path.name for path in destination.iterdir()} if destination.exists() else set()
    present = {name for name in present - {TRAINED_DRAFTER} if not name.endswith(".partial")}
    present = {name for name in present if not _DEVICE_FOLDER.fullmatch(name)}
    # One file with a common name does not make a bundle.
    if present and not (present <= own and len(present) >= len(own) / 2):
        raise ModelError(f"{destination} holds other files; give a new or empty folder")


def _compile(checkpoint: Checkpoint, name: str, identity: str, form: Form, bundle: Path) -> None:
    shape = checkpoint.shape
    vocabulary = Vocabulary(checkpoint)
    tokens = vocabulary.describe()
    manifest: dict[str, Any] = {
        "format": BUNDLE_FORMAT,
        "name": os.fsencode(name).decode(errors="replace"),
        "source": identity,
        "precision": form.precision,
        "architecture": {**vars(shape), "alignment_heads": _alignment_heads(checkpoint)},
        "tokens": tokens,
        "defaults": vocabulary.defaults(),
        # Turbo and the distilled models were trained on transcription alone.
        "translates": bool(tokens["languages"]) and shape.decoder_layers >= shape.encoder_layers,
        "files": {},
    }
    if checkpoint.encoder_blocks:
        manifest["architecture"]["encoder_blocks"] = checkpoint.encoder_blocks
    shutil.copytree(_SMALL_MODELS, bundle, copy_function=shutil.copyfile, dirs_exist_ok=True)
    (bundle / "tokenizer.bin").write_bytes(vocabulary.to_bytes())

    # A target size leaves no room for the second, 4-bit output layer.
    _write_network(
        checkpoint, manifest, bundle, rough_tokens=0 if form.target_size else tokens["end"]
    )
    if form.target_size:
        recipe = _fit_recipe(checkpoint, name, bundle, form.target_size)
        manifest |= {"target_size": form.target_size, "palettes": recipe}
        _write_network(checkpoint, manifest, bundle, recipe)
    files = {name: entry for name, entry in describe_files(bundle).items() if name != MANIFEST}
    _write_manifest(bundle, manifest | {"files": files})


def _write_network(
    checkpoint: Checkpoint,
    manifest: dict[str, Any],
    bundle: Path,
    recipe: Recipe | None = None,
    rough_tokens: int = 0,
) -> None:
    """Write the weights, graphs and silence cache, after which the bundle can be opened."""
    parameters = _linear_parameters(checkpoint.shape)

    def open_model(with_cache: bool) -> _core.Model:
        _write_manifest(bundle, {**manifest, "silence_cache": {"enabled": with_cache}})
        bar.update(parameters // 2)
        return runtime.open_bundle(bundle)

    with _progress(f"Compiling {manifest['name']}", 3 * parameters) as bar:
        index = write_graphs(
            checkpoint, manifest["precision"], bundle, bar.update, recipe, rough_tokens
        )
        (bundle / "weights.json").write_text(json.dumps(index), encoding="utf-8")
        manifest["silence_cache"] = silence.make_silence_cache(
            checkpoint, manifest["name"], bundle, open_model, compact=recipe is not None
        )
    _write_manifest(bundle, manifest)


def _fit_recipe(checkpoint: Checkpoint, name: str, bundle: Path, target: int) -> Recipe:
    files = (path for path in bundle.iterdir() if path.name not in (silence.WHOLE, silence.POOLED))
    other_bytes = sum(path.stat().st_size for path in files) - replaced_size(checkpoint, bundle)
    other_bytes += _core.tools.compact_silence_size(runtime.open_bundle(bundle)) + _MANIFEST_GROWTH
    check_reachable(checkpoint, other_bytes, target)
    with _progress(f"Probing {name}", _linear_parameters(checkpoint.shape)) as bar:
        matrices = measure_sensitivity(
            checkpoint, bundle, silence.read_clips("check")[1], bar.update
        )
    return choose_recipe(matrices, target - other_bytes)


def _progress(title: str, total: int) -> "tqdm[Any]":
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    return tqdm(desc=title, total=total, bar_format=layout, disable=None, leave=False)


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


def _write_manifest(bundle: Path, manifest: dict[str, Any]) -> None:
    (bundle / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
