"""Deletes a model's bundles and its downloaded checkpoint."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from harken import _core
from harken.compile.folders import bundle_lock
from harken.errors import ModelError
from harken.loading.cache import find_source, source_identity
from harken.loading.cached_bundles import CachedBundle, cached_bundles
from harken.loading.downloads import Download, cached_downloads
from harken.loading.sizes import size_of
from harken.trained_drafters import move_out_of_cache


def listed_name(model: str) -> str:
    """What the cache calls a size, hub id or checkpoint folder."""
    if any(bundle.model == model for bundle in cached_bundles()):
        return model
    source = find_source(model)
    return source_identity(source) if isinstance(source, Path) else source


def remove_model(name: str, precision: str | None, *, delete_drafter: bool) -> int:
    """Delete one precision, or else all and the checkpoint. Return the bytes that this frees."""
    bundles, downloads = _stored(name)
    # Two names can lead to one commit. Its checkpoint stays while the other name has a bundle.
    others = {bundle.model for bundle in cached_bundles()} - {name}
    downloads = [download for download in downloads if others.isdisjoint(download.names)]
    if precision:
        bundles, downloads = [bundle for bundle in bundles if bundle.form == precision], []
    if not bundles and not downloads:
        what = f"{name} in {precision}" if precision else name
        raise ModelError(f"{what} is not in the cache; `harken models list` shows what is")
    with _unused(bundles):
        if not delete_drafter:
            _keep_trained(name, bundles)
        return _delete(bundles, downloads)


def _keep_trained(name: str, bundles: list[CachedBundle]) -> None:
    for path in (path for bundle in bundles for path in bundle.trained()):
        move_out_of_cache(path)
    if trained := [str(path) for bundle in bundles for path in bundle.trained()]:
        raise ModelError(
            f"{name} was not removed, because a trained drafter would go with it; copy "
            f"{' and '.join(trained)} elsewhere if you want it, then add --delete-drafter"
        )


def remove_checkpoint(name: str) -> int:
    """Delete the download of a model that loads without it. Return the bytes that this frees."""
    bundles, downloads = _stored(name)
    if not bundles and not downloads:
        raise ModelError(f"{name} is not in the cache; `harken models list` shows what is")
    names = {name}.union(*(download.names for download in downloads))
    bundles = [bundle for bundle in cached_bundles() if bundle.model in names]
    with _unused(bundles):
        if not (compiled := [bundle for bundle in bundles if bundle.path.exists()]):
            raise ModelError(
                f"{name} is not compiled, and so still needs its checkpoint; "
                f"run `harken models pull {name} --remove-checkpoint`"
            )
        for bundle in compiled:
            try:
                _core.verify_bundle(bundle.path)
            except ModelError as error:
                raise ModelError(f"the checkpoint of {name} is still needed: {error}") from None
        return _delete([], downloads)


def _stored(name: str) -> tuple[list[CachedBundle], list[Download]]:
    bundles = [bundle for bundle in cached_bundles() if bundle.model == name]
    downloads = cached_downloads([bundle.model for bundle in bundles])
    return bundles, [download for download in downloads if name in download.names]


@contextmanager
def _unused(bundles: list[CachedBundle]) -> Iterator[None]:
    """Keep the compiler away from the bundles, or fail if it or a training is at work on one."""
    with ExitStack() as locks:
        for bundle in bundles:
            try:
                locks.enter_context(bundle_lock(bundle.path.resolve()).acquire(timeout=0))
                if (training := bundle.beside(".training")).is_dir():
                    # Not held, since Windows cannot delete an open file.
                    with FileLock(training / "lock", timeout=0):
                        pass
            except Timeout:
                raise ModelError(
                    f"another process is compiling or training {bundle.model}; try again after it"
                ) from None
        yield


def _delete(bundles: list[CachedBundle], downloads: list[Download]) -> int:
    # Measured over all that is stored, since revisions share files.
    models = [bundle.model for bundle in cached_bundles()]
    paths = [download.path for download in cached_downloads(models)]
    paths += [path for bundle in bundles for path in bundle.paths() if not path.is_symlink()]
    before = size_of(paths)
    for bundle in bundles:
        for path in bundle.paths():
            if path.is_symlink() or not path.is_dir():
                path.unlink()
            else:  # renamed first, so that a stop cannot leave half a bundle in use
                shutil.rmtree(path.rename(bundle.beside(".partial")))
    for download in downloads:
        download.delete()
        if download.path.exists():  # the hub's client only logs a failure
            raise ModelError(f"cannot delete {download.path}")
    return before - size_of(paths)
