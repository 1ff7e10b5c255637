"""Compiling ahead of time: one model, or all those of auto."""

import os
from functools import partial
from pathlib import Path

from harken import _core
from harken.checkpoints import hub
from harken.compile.bundle_format import BUNDLE_FORMAT, MANIFEST, Form, write_manifest
from harken.errors import ModelError
from harken.loading import auto
from harken.loading.auto import MEMBERS
from harken.loading.cache import (
    at_revision,
    cache_folder,
    check_precision,
    compile_source,
    find_source,
    is_auto,
    source_identity,
)
from harken.native import runtime


def compile_model(
    model: str | os.PathLike[str] = "auto",
    *,
    precision: str = "int8",
    output_dir: str | os.PathLike[str] | None = None,
    target_size: int | str | None = None,
    revision: str | None = None,
) -> Path:
    """Compile "auto", a size name, hub id or checkpoint folder, and return the bundle.

    The bundle goes to the cache unless `output_dir` is given. One that is there already is checked,
    and compiled again if it is damaged or has an earlier format. With `target_size`, in
    bytes or as in "180 MB", the weights are compressed until the whole bundle fits. `revision` is a
    hub model's branch, tag or commit.
    """
    check_precision(precision)
    if is_auto(model) and target_size is None and revision is None:
        return _compile_auto(precision, None if output_dir is None else Path(output_dir))
    return compile_source(
        find_source(at_revision(model, revision)), precision, output_dir, target_size
    )


def _compile_auto(precision: str, folder: Path | None) -> Path:
    """A folder with copies of the members. By default, one that points to those in the cache."""
    from harken.compile.bundle import copy_bundle

    _core.load_runtime(runtime.library_path())
    find = partial(auto.find_member, precision=precision, device=_core.Device("cpu"))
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
