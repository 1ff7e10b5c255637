"""The members of the model auto. The core decides when each is needed."""

from contextlib import suppress
from pathlib import Path

from harken import _core
from harken.checkpoints import hub
from harken.compile.bundle_format import Form, is_bundle
from harken.errors import ModelError
from harken.loading.cache import cached_path
from harken.loading.devices import bundle_for

FIRST, SECOND = "parakeet", "turbo"
MEMBERS = FIRST, SECOND, "small"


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
