"""Checks that a target's compiler is installed, without importing it."""

from importlib.machinery import PathFinder
from importlib.util import find_spec

from harken.errors import HarkenError


def require_compiler(target: str) -> None:
    if target != "coreml":
        return
    spec = find_spec("coremltools")
    if not spec:
        raise HarkenError("compiling for Core ML needs `pip install 'harken[coreml]'`")
    # Where coremltools has no wheel, pip installs it without the library that writes weights.
    if not PathFinder.find_spec("libmilstoragepython", spec.submodule_search_locations):
        raise HarkenError(
            "coremltools was installed without its native libraries, since it has no wheel for "
            "this Python or system; run `harken compile MODEL --target coreml --output-dir DIR` "
            "with Python 3.13 or earlier on macOS or x86-64 Linux, and load that folder here"
        )
