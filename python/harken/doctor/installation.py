"""The machine, the installed libraries and the cached models."""

import platform
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from harken import _core
from harken.compile.bundle_format import DEVICE_MANIFEST, MANIFEST, Manifest
from harken.doctor import Finding
from harken.errors import HarkenError
from harken.loading.cache import cache_folder
from harken.loading.cached_bundles import is_complete
from harken.loading.devices import find_device
from harken.loading.sizes import in_megabytes, size_of
from harken.native import runtime

_DEVICES = ("cuda", "coreml", "coreml-encoder")


def describe() -> Iterator[Finding]:
    versions = f"{_version('harken')}, Python {platform.python_version()}"
    yield Finding("Harken", f"{versions}, {platform.platform()}")
    try:
        kernels, chosen = _core.kernel_sets()
        features = f"kernels for {', '.join(kernels)}; using {chosen}"
        yield Finding("CPU", f"{features}, with {runtime.thread_count(None)} threads")
    except HarkenError as error:
        yield Finding("CPU", str(error), passed=False)
    yield _runtime_packages()
    yield from _devices()
    root = cache_folder()
    yield Finding("Cache", str(root))
    for manifest in sorted(root.glob(f"*/{MANIFEST}")):
        yield _cached_model(manifest.parent)


def _version(package: str) -> str:
    return next((found.version for found in metadata.distributions(name=package)), "not installed")


def _runtime_packages() -> Finding:
    """Every build of ONNX Runtime installs into the same folder, over any other."""
    names = sorted(set(metadata.packages_distributions().get("onnxruntime", ())))
    found = " and ".join(f"{name} {_version(name)}" for name in names)
    if len(names) < 2:
        return Finding("ONNX Runtime", found or "no package that pip knows")
    wanted = '"onnxruntime-gpu[cuda,cudnn]"' if "onnxruntime-gpu" in names else names[-1]
    remedy = f"run `pip uninstall -y {' '.join(names)}`, then `pip install {wanted}`"
    return Finding("ONNX Runtime", f"{found} overwrite each other; {remedy}", passed=False)


def _devices() -> Iterator[Finding]:
    try:
        find_device("cpu")
    except HarkenError as error:
        yield Finding("Providers", str(error), passed=False)
        return
    yield Finding("Providers", ", ".join(_core.providers()))
    yield Finding("Devices", "cpu: ready, and what auto picks")
    for name in _DEVICES:
        try:
            find_device(name)
            yield Finding("", f"{name}: found, but untested; run `harken doctor --device {name}`")
        except HarkenError as error:
            yield Finding("", f"{name}: {error}")


def _cached_model(bundle: Path) -> Finding:
    if not is_complete(bundle):
        return Finding("", f"{bundle} is damaged; delete it", passed=False)
    manifest = Manifest.read(bundle)
    parts = [manifest.name, manifest.form.precision, in_megabytes(size_of([bundle]))]
    parts += [path.parent.name for path in sorted(bundle.glob(f"*/{DEVICE_MANIFEST}"))]
    return Finding("", ", ".join(parts))
