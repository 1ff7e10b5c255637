"""Adds a device's programs to a bundle, in a folder that appears only when it is complete."""

import json
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

from tqdm import tqdm

from harken import _core
from harken.checkpoints import hub
from harken.checkpoints.families import open_checkpoint
from harken.checkpoints.parakeet import ParakeetCheckpoint
from harken.checkpoints.whisper import WhisperCheckpoint
from harken.compile.bundle_format import DEVICE_MANIFEST, MANIFEST, fits_padding
from harken.compile.devices.programs import Source
from harken.compile.devices.requirements import require_compiler
from harken.compile.drafter_file import StoredDrafter, read_drafter
from harken.compile.folders import bundle_lock, describe_files, replacing_folder
from harken.compile.palettes import Recipe
from harken.compile.parakeet.onnx_stock import write_encoder
from harken.compile.same_model import check_same_model
from harken.compile.whisper import padding
from harken.compile.whisper.onnx_stock import write_graphs
from harken.errors import ModelError, OptionError
from harken.native import runtime


def ensure_target(origin: Path | str, bundle: Path, target: str) -> None:
    """Ensure that `bundle`, which was compiled from `origin`, has the target's programs intact."""
    manifest = json.loads((bundle / MANIFEST).read_bytes())
    if target == "coreml" and manifest.get("family") == "parakeet":
        raise OptionError(
            f"the device coreml cannot run {manifest['name']}; use the device cpu or cuda, "
            "or a Whisper model such as turbo"
        )
    require_compiler(target)
    bundle = bundle.resolve()
    destination = _core.target_folder(bundle, target)
    try:
        # Take the bundle's own lock, since recompiling the bundle replaces its whole folder.
        with bundle_lock(bundle):
            drafters = _own_drafters(bundle) if target == "coreml" else []
            if _is_whole(destination, drafters):
                return
            folder = origin if isinstance(origin, Path) else hub.download_checkpoint(origin)
            with replacing_folder(destination) as new:
                _compile(open_checkpoint(folder), bundle, target, drafters, new)
    except (OSError, RuntimeError) as error:  # coremltools reports a failed write as the latter
        raise ModelError(f"cannot compile {origin} into {destination}: {error}") from error


def _own_drafters(bundle: Path) -> list[StoredDrafter]:
    return [read_drafter(file) for file in runtime.open_bundle(bundle).drafters()]


def _is_whole(folder: Path, drafters: list[StoredDrafter]) -> bool:
    try:
        stored = json.loads((folder / DEVICE_MANIFEST).read_bytes())
        _core.verify_listed_files(folder / DEVICE_MANIFEST)
        checksums = {str(drafter.checksum) for drafter in drafters}
        return fits_padding(folder) and checksums <= set(stored.get("drafters", ()))
    except (ModelError, OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _compile(
    checkpoint: WhisperCheckpoint | ParakeetCheckpoint,
    bundle: Path,
    target: str,
    drafters: list[StoredDrafter],
    folder: Path,
) -> None:
    manifest = json.loads((bundle / MANIFEST).read_bytes())
    check_same_model(checkpoint, bundle)
    title = f"Compiling {manifest['name']} for {target}"
    with tqdm(desc=title, bar_format="{desc}", disable=None, leave=False):
        if isinstance(checkpoint, ParakeetCheckpoint):
            write_encoder(checkpoint, folder)
            layout: dict[str, Any] = {}
        else:
            source = _whisper_source(checkpoint, bundle, manifest, folder.parent)
            if target == "coreml":
                layout = _write_packages(source, folder, manifest.get("palettes", {}), drafters)
            else:
                layout = write_graphs(source, folder)
    version = 2 if layout.get("takes_sample") else 1
    description = {"format": version, **layout, "files": describe_files(folder)}
    (folder / DEVICE_MANIFEST).write_text(json.dumps(description, indent=1), encoding="utf-8")


def _whisper_source(
    checkpoint: WhisperCheckpoint, bundle: Path, manifest: dict[str, Any], scratch: Path
) -> Source:
    if checkpoint.encoder_blocks:
        raise ModelError(
            f"{checkpoint.folder} has a block-masked encoder (encoder_blocks), "
            "which runs on the device cpu only"
        )
    kind, _ = _core.tools.padding_of(bundle)
    return Source(
        checkpoint,
        manifest["architecture"]["alignment_heads"],
        _whole_silence(bundle, manifest, scratch) if kind == "cache" else None,
        silence_is_int8=manifest["precision"] == "int8",
        takes_sample=kind == "sample",
    )


def _whole_silence(bundle: Path, manifest: dict[str, Any], scratch: Path) -> Path:
    if "palettes" not in manifest:
        return bundle / padding.WHOLE
    # A compact bundle has only part of the cache.
    padding.build_cache(runtime.open_bundle(bundle), scratch)
    return scratch / padding.WHOLE


def _write_packages(
    source: Source, folder: Path, recipe: Recipe, drafters: list[StoredDrafter]
) -> dict[str, Any]:
    # coremltools warns of frameworks and libraries that are not needed, and draws bars of its own.
    with redirect_stderr(StringIO()):
        from harken.compile.devices.coreml import write_packages

        return write_packages(source, folder, recipe, drafters)
