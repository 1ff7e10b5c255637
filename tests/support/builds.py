"""What the tests of native programs share: their fixtures, and builds of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import harken
from compatibility.samples import unpack_bundle
from harken.compile.bundle import ensure_bundle
from harken.compile.bundle_format import Form
from harken.compile.families import FAMILIES
from harken.native.runtime import library_path
from helpers import clip

ROOT = Path(__file__).parents[2]
CLANG = os.environ.get("HARKEN_CLANG", "clang++-19")
UNOPTIMISED = {"CMAKE_BUILD_TYPE": "Debug", "CMAKE_CXX_FLAGS_DEBUG": ""}  # quick to build


def run(*command, stderr=subprocess.PIPE, **settings):
    """The output of a command that must succeed."""
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, check=False, **settings)
    output = result.stdout.decode(errors="replace").replace("\r\n", "\n")
    assert result.returncode == 0, output[-8000:] + (result.stderr or b"").decode(errors="replace")
    return output


def require(program, package):
    if not shutil.which(program):
        pytest.skip(f"needs {program}, from {package}")


def with_fixtures(folder, runtime=None):
    """Fill the folder for cpp/tests/fixtures.h, and return an environment that names it."""
    runtime = runtime or library_path()
    # Windows adds the extension to a name that has none.
    (folder / ("onnxruntime.dll" if runtime.suffix == ".dll" else "onnxruntime")).symlink_to(
        runtime
    )
    (folder / "drafters").symlink_to(ROOT / "python/harken/drafters", target_is_directory=True)
    # A copy, since the tests make hard links to its files.
    shutil.copytree(harken.compile_model("tiny"), folder / "tiny-int8")
    for precision in ("fp16", "fp32"):
        bundle = harken.compile_model("tiny", precision=precision)
        (folder / f"tiny-{precision}").symlink_to(bundle, target_is_directory=True)
    unpack_bundle(folder / "parakeet", "parakeet-bundle-3")  # with random weights
    (config := folder / "checkpoint" / "config.json").parent.mkdir()
    config.write_text('{"model_type": "scripted", "languages": ["en", "de", "fr"]}')
    with mock.patch.dict(FAMILIES, scripted="scripted_family"):
        ensure_bundle(config.parent, "scripted", Form("int8"), folder / "scripted")
    for name in ("a", "long", "thanks", "word"):
        clip(name).tofile(folder / f"{name}.f32")
    return {**os.environ, "HARKEN_FIXTURES": str(folder)}


def built(*names):
    """What tests/setup built, under whichever of these names this system gives it."""
    found = [path for name in names for path in (ROOT / "build/cpp").glob(name)]
    assert found, f"{names[0]} has not been built; install doctest, and run tests/setup"
    return found[0]


def build(name, targets, **variables):
    """Build without Python's module in build/NAME, which is kept so that a second run is quick."""
    folder = ROOT / "build" / name
    variables = {"Python_EXECUTABLE": sys.executable, **variables}
    run("cmake", "-S", ROOT, "-B", folder, "-GNinja", *(f"-D{k}={v}" for k, v in variables.items()))
    run("cmake", "--build", folder, "--parallel", str(os.cpu_count()), "--target", *targets)
    return folder


def build_examples(prefix, folder, *flags):
    """From a copy outside the tree, against the installed package alone."""
    source = shutil.copytree(ROOT / "cpp/examples", folder / "source")
    run("cmake", "-S", source, "-B", folder, "-GNinja", f"-Dharken_ROOT={prefix}", *flags)
    run("cmake", "--build", folder)
    return folder
