"""Adds a device's programs to a bundle, in a folder that appears only when it is complete."""

import json
from pathlib import Path

from tqdm import tqdm

from harken import _core
from harken.compile.bundle_format import DEVICE_MANIFEST, Manifest
from harken.compile.families import fetch_checkpoint, find_family, open_same_model
from harken.compile.folders import bundle_lock, describe_files, replacing_folder
from harken.compile.requirements import require_compiler
from harken.errors import ModelError, OptionError


def ensure_target(origin: Path | str, bundle: Path, target: str) -> None:
    """Ensure that `bundle`, which was compiled from `origin`, has the target's programs intact."""
    manifest = Manifest.read(bundle)
    family = find_family(manifest.family)
    if target not in family.TARGETS:
        raise OptionError(
            f"the device {target} cannot run {manifest.name}; use the device cpu or cuda, "
            "or a Whisper model such as turbo"
        )
    require_compiler(target)
    bundle = bundle.resolve()
    destination = _core.target_folder(bundle, target)
    try:
        # Take the bundle's own lock, since recompiling the bundle replaces its whole folder.
        with bundle_lock(bundle):
            if _is_whole(destination) and family.are_current(destination, target):
                return
            checkpoint = open_same_model(fetch_checkpoint(origin), bundle)
            title = f"Compiling {manifest.name} for {target}"
            with (
                replacing_folder(destination) as new,
                tqdm(desc=title, bar_format="{desc}", disable=None, leave=False),
            ):
                layout = family.write_programs(checkpoint, bundle, target, new)
                about = {"format": 1, **layout, "files": describe_files(new)}
                (new / DEVICE_MANIFEST).write_text(json.dumps(about, indent=1), encoding="utf-8")
    except (OSError, RuntimeError) as error:  # coremltools reports a failed write as the latter
        raise ModelError(f"cannot compile {origin} into {destination}: {error}") from error


def _is_whole(programs: Path) -> bool:
    try:
        _core.verify_listed_files(programs / DEVICE_MANIFEST)
    except ModelError:
        return False
    return True
