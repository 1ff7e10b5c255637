"""The members of the model auto. The core decides when each is needed."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from harken import _core
from harken.checkpoints import hub
from harken.compile.bundle_format import BUNDLE_FORMAT, MANIFEST, Form, is_bundle, write_manifest
from harken.errors import ModelError
from harken.loading.cache import cache_folder, cached_path, source_identity
from harken.loading.devices import bundle_for
from harken.native import runtime

MEMBERS = FIRST, SECOND, ALIGNER = "parakeet", "turbo", "small"


def is_compiled(name: str, precision: str | None) -> bool:
    return is_bundle(cached_path(hub.NAMES[name], Form(precision or "int8")))


def find_member(name: str, precision: str | None, device: _core.Device) -> Path:
    """Its bundle in the cache. A checkpoint that had to be fetched for it is deleted again."""
    if is_compiled(name, precision) or device.target:  # a device's programs need the checkpoint
        return bundle_for(device, name, precision)
    from harken.loading.downloads import cached_downloads
    from harken.loading.removal import remove_checkpoint

    repository = hub.NAMES[name]
    names = (name for download in cached_downloads([]) for name in download.names)
    was_there = any(name.partition("@")[0] == repository for name in names)
    try:
        bundle = bundle_for(device, name, precision)
    except hub.DownloadError as error:
        raise ModelError(
            f"{error.cause}; with a network, `harken models pull auto` fetches all that auto needs"
        ) from error.__cause__
    if not was_there:
        with suppress(ModelError, OSError):  # another process may be using it
            remove_checkpoint(repository)
    return bundle


def compile_auto(precision: str, folder: Path | None) -> Path:
    """A folder with copies of the members. By default, one that points to those in the cache."""
    from harken.compile.bundle import copy_bundle

    _core.load_runtime(runtime.library_path())
    find = partial(find_member, precision=precision, device=_core.Device("cpu"))
    try:
        if folder is None:
            folder = cache_folder() / "auto" / precision
            members = {
                name: Path(os.path.relpath(find(name), folder)).as_posix() for name in MEMBERS
            }
        else:
            names = {path.name for path in folder.glob("[!.]*")}
            if names - {MANIFEST, *MEMBERS} or names == {MANIFEST}:
                raise ModelError(f"{folder} holds other files; give a new or empty folder")
            members = {name: name for name in MEMBERS}
            for name in MEMBERS:
                identity = source_identity(hub.NAMES[name])
                copy_bundle(partial(find, name), identity, Form(precision), folder / name)
        folder.mkdir(parents=True, exist_ok=True)
        manifest = {"format": BUNDLE_FORMAT, "name": "auto", "family": "auto", "files": {}}
        write_manifest(folder, manifest | {"precision": precision, "members": members})
    except OSError as error:
        raise ModelError(f"cannot compile auto into {folder}: {error}") from error
    return folder
