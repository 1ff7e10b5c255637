"""Readies a model for a device other than the CPU."""

import os
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from harken import _core
from harken.compile.bundle_format import DEVICE_MANIFEST, fits_padding, is_bundle
from harken.errors import ModelError, OptionError
from harken.loading.cache import (
    advise_once,
    bundles_in,
    cache_folder,
    compile_command,
    find_bundle,
    find_source,
)
from harken.loading.verification import verify_if_changed
from harken.native import runtime

# In load order: each library comes after those that it depends on.
_NVIDIA_LIBRARIES = ("cudart", "cublasLt", "cublas", "nvrtc", "curand", "cudnn")


def find_device(name: str) -> _core.Device:
    """Raise an error that says what to install if this machine cannot use the device."""
    if not isinstance(name, str) or not name.isprintable():
        raise OptionError(f"device must be a name such as cpu or cuda, not {name!r}")
    name = name.strip()
    _core.load_runtime(runtime.library_path())
    if name.lower().startswith("cuda"):
        _load_nvidia_libraries()
    return _core.Device(name)


def bundle_for(device: _core.Device, model: str | os.PathLike[str], precision: str | None) -> Path:
    """The model's bundle, with the device's programs in it."""
    if not device.target:
        return find_bundle(model, precision)
    if precision not in (None, "fp16") and not device.encoder_only:
        raise OptionError(f"this device computes in fp16; {precision!r} is for the device cpu")
    bundle = find_bundle(model, precision)
    if (members := bundles_in(bundle)) != [bundle]:
        for member in members:  # the core names one that lacks its programs, if it needs it
            if _core.target_folder(member, device.target).is_dir():
                bundle_for(device, member, precision)
        return bundle
    listing = _core.target_folder(bundle, device.target) / DEVICE_MANIFEST
    if not listing.is_file():
        add_target(model, bundle, device.target)
    try:
        verify_if_changed(listing, cache_folder(), lambda: _core.verify_listed_files(listing))
    except ModelError as error:
        raise ModelError(f"{error}, with `--target {device.target}`") from None
    if not fits_padding(listing.parent):
        advise_once(listing.parent, f"{compile_command(bundle)} --target {device.target}")
    return bundle


def add_target(model: str | os.PathLike[str], bundle: Path, target: str) -> None:
    """Compile a target's programs into the model's bundle, unless they are there and intact."""
    origin = find_source(model)
    if is_bundle(origin):
        raise ModelError(
            f"the bundle {bundle} has no programs for this device; make them from the original "
            f"model, with `harken compile MODEL --target {target} --output-dir {bundle}`"
        )
    from harken.compile.targets import ensure_target

    ensure_target(origin, bundle, target)


def _load_nvidia_libraries() -> None:
    """Preload the CUDA libraries, which pip puts where the system's loader does not look."""
    import ctypes

    spec = find_spec("nvidia")
    folders = (spec.submodule_search_locations if spec else None) or ()
    for name in _NVIDIA_LIBRARIES:
        for folder in folders:
            for library in Path(folder).glob(f"*/lib/lib{name}.so.*"):
                with suppress(OSError):  # if the provider needs this one, its own error says so
                    ctypes.CDLL(str(library))
