"""Assembles a bundle in a private folder, and moves it into place only when it is complete."""

import os
import re
import shutil
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from harken import _core
from harken.checkpoints import hub
from harken.checkpoints.speaker_models import EMBEDDING, NOTICES, SEGMENTATION
from harken.compile.bundle_format import (
    BUNDLE_FORMAT,
    MANIFEST,
    TRAINED_DRAFTER,
    Form,
    Manifest,
    is_outdated,
    outdated_note,
    write_manifest,
)
from harken.compile.families import (
    FAMILIES,
    family_of,
    fetch_checkpoint,
    find_family,
    open_same_model,
)
from harken.compile.folders import bundle_lock, describe_files, replacing_folder
from harken.errors import ModelError
from harken.native.runtime import SMALL_MODELS

_LEAST_FILES = 6  # one file with a common name does not make a bundle
# What users add to a bundle. It is kept, since it may be costly or impossible to get again.
_ADDED = (TRAINED_DRAFTER, SEGMENTATION, EMBEDDING, *NOTICES)
_DEVICE_FOLDER = re.compile(r"(onnx|coreml)\.v\d+")


def ensure_bundle(source: Path | str, identity: str, form: Form, destination: Path) -> None:
    """Ensure that `destination` holds an intact bundle of `source`, a folder or hub id."""
    destination = destination.resolve()
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with bundle_lock(destination):
            if _is_whole(destination, identity, form):
                return
            _check_replaceable(destination)
            folder = fetch_checkpoint(source)
            with replacing_folder(destination) as new:
                _compile(folder, _name(source), identity, form, new, _notes_file(destination))
                _keep_added(destination, new)
            _notes_file(destination).unlink(missing_ok=True)
    except OSError as error:
        raise ModelError(f"cannot compile {source} into {destination}: {error}") from error


def copy_bundle(find: Callable[[], Path], identity: str, form: Form, destination: Path) -> None:
    """As `ensure_bundle`, but it copies the bundle that `find` returns, and never downloads."""
    destination = destination.resolve()
    if _is_whole(destination, identity, form):  # without a lock, which a read-only folder refuses
        return
    original = find()
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        with bundle_lock(destination):
            if _is_whole(destination, identity, form):  # another process was first
                return
            _check_replaceable(destination)
            with replacing_folder(destination) as new:
                for path in filter(Path.is_file, original.iterdir()):
                    shutil.copyfile(path, new / path.name)  # without a read-only cache's modes
                _core.verify_bundle(new)
                _keep_added(destination, new)
    except OSError as error:
        raise ModelError(f"cannot copy {original} to {destination}: {error}") from error


def upgrade_bundle(
    source: Path | str, identity: str, form: Form, bundle: Path, *, offline: bool
) -> None:
    """Compile an outdated bundle again, keeping what was added to it; or leave it, and warn."""
    try:
        with bundle_lock(bundle.resolve()):
            if not is_outdated(bundle):  # another process was first
                return
            _check_replaceable(bundle)
            folder = (
                hub.cached_checkpoint(source)
                if offline and isinstance(source, str)
                else fetch_checkpoint(source)
            )
            open_same_model(folder, bundle)
            with replacing_folder(bundle.resolve()) as new:
                _compile(folder, _name(source), identity, form, new, _notes_file(bundle))
                _keep_added(bundle, new)
                for path in bundle.iterdir():
                    if _DEVICE_FOLDER.fullmatch(path.name):
                        shutil.copytree(path, new / path.name)
            _notes_file(bundle).unlink(missing_ok=True)
    except (ModelError, OSError, ValueError, LookupError) as error:
        with suppress(OSError):  # with a read-only cache, the warning repeats each time
            outdated_note(bundle).touch()
        remedy = f"to gain the speed, run `harken compile {source}`" if offline else error
        warnings.warn(
            f"{bundle} is from an earlier Harken, and works, but more slowly; {remedy}",
            stacklevel=1,
        )


def _keep_added(old: Path, new: Path) -> None:
    for name in _ADDED:
        if (old / name).exists():
            shutil.copy(old / name, new)


def _name(source: Path | str) -> str:
    return source.name if isinstance(source, Path) else source


def _is_whole(bundle: Path, identity: str, form: Form) -> bool:
    try:
        manifest = Manifest.read(bundle)
        if is_same := (manifest.source, manifest.form) == (identity, form):
            _core.verify_bundle(bundle)
        return is_same
    except ModelError:
        return False


def _check_replaceable(destination: Path) -> None:
    own = {MANIFEST, "weights.bin", "weights.json", "tokenizer.bin", "encoder.onnx"}
    own |= {name for family in FAMILIES for name in find_family(family).OWN_FILES}
    own |= {path.name for path in SMALL_MODELS.iterdir()}
    present = {path.name for path in destination.iterdir()} if destination.exists() else set()
    present = {name for name in present - set(_ADDED) if not name.endswith(".partial")}
    present = {name for name in present if not _DEVICE_FOLDER.fullmatch(name)}
    if present and not (present <= own and len(present) >= _LEAST_FILES):
        raise ModelError(f"{destination} holds other files; give a new or empty folder")


def _compile(folder: Path, name: str, identity: str, form: Form, new: Path, notes: Path) -> None:
    family = family_of(folder)
    checkpoint = family.open_checkpoint(folder)
    manifest: dict[str, Any] = {
        "format": BUNDLE_FORMAT,
        "name": os.fsencode(name).decode(errors="replace"),
        "source": identity,
        "precision": form.precision,
        "files": {},
    }
    for path in filter(Path.is_file, SMALL_MODELS.iterdir()):
        shutil.copyfile(path, new / path.name)
    family.write_bundle(checkpoint, manifest, form, new, notes)
    files = {name: entry for name, entry in describe_files(new).items() if name != MANIFEST}
    write_manifest(new, manifest | {"files": files})


def _notes_file(bundle: Path) -> Path:
    return bundle.with_name(f".{bundle.name}.probes.v1")
