"""Each device's back end and programs, with the CPU in the place of its hardware."""

import hashlib
import shutil
from importlib.util import find_spec

import pytest

import harken
from harken import _core
from harken._core import inspection
from harken.compile.bundle_format import DEVICE_MANIFEST
from harken.loading.devices import add_target
from harken.native import runtime
from tiny_checkpoint import edit_json

NEEDS_COREMLTOOLS = pytest.mark.skipif(
    not find_spec("coremltools"), reason="coremltools has no build for this platform"
)
WHOLE_DEVICES = ["onnx", pytest.param("coreml", marks=NEEDS_COREMLTOOLS)]
DEVICES = [*WHOLE_DEVICES, "encoder"]


def copy_without_programs(bundle, folder):
    return shutil.copytree(bundle, folder, ignore=shutil.ignore_patterns("*.v[0-9]*"))


def copy_of_tiny(folder, precision):
    """A bundle to add programs to, which leaves the cache as it is."""
    return copy_without_programs(harken.compile_model("tiny", precision=precision), folder / "tiny")


def update_checksum(file):
    """Lets one of a device's files load after a test has changed its bytes."""
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    listing = file.with_name(DEVICE_MANIFEST)
    edit_json(listing, lambda content: content["files"][file.name].update(sha256=digest))


def open_stand_in(kind, model, bundle):
    add_target(model, bundle, "coreml" if kind == "coreml" else "onnx")
    return open_programs(kind, bundle)


def open_programs(kind, bundle):
    if kind == "onnx":
        return harken.load(bundle, device="CPUExecutionProvider", threads=2)
    if kind == "encoder":
        return harken.Model(runtime.open_bundle(bundle, 2, inspection.encoder_on_cpu_provider()))
    from coreml_interpreter import Runner

    runner = Runner(_core.target_folder(bundle, "coreml"))
    device = inspection.device_on_runner("coreml", runner)
    loaded = harken.Model(runtime.open_bundle(bundle, 2, device))
    loaded.runner = runner
    return loaded
