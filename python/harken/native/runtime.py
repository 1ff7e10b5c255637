"""Opens a bundle in the core, on the ONNX Runtime library that the onnxruntime wheel ships."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from harken import _core
from harken.errors import HarkenError, OptionError
from harken.trained_drafters import drafter_folder

_LIBRARY_PATTERNS = ("libonnxruntime.so*", "libonnxruntime.*dylib", "onnxruntime.dll")
# The build puts these beside the extension module, which an editable install keeps elsewhere.
SMALL_MODELS = Path(_core.__file__).with_name("models")
SHIPPED_DRAFTERS = Path(__file__).parents[1] / "drafters"


@cache
def library_path() -> Path:
    # Find the library without importing onnxruntime, which would load a second copy of it.
    spec = find_spec("onnxruntime")
    for folder in (spec.submodule_search_locations if spec else None) or ():
        for pattern in _LIBRARY_PATTERNS:
            for library in Path(folder, "capi").glob(pattern):
                return library
    # Uninstalling one of two builds deletes the files of both, while pip still lists the other.
    raise HarkenError(
        "ONNX Runtime's library is missing; run `pip install --force-reinstall onnxruntime`, "
        "or the same with onnxruntime-gpu"
    )


def thread_count(threads: int | None) -> int:
    if threads is None:
        return _core.default_threads()
    if (
        isinstance(threads, bool)
        or not isinstance(threads, int)
        or not 1 <= threads <= _core.MAX_THREADS
    ):
        raise OptionError(
            f"threads must be a whole number from 1 to {_core.MAX_THREADS}, not {threads!r}"
        )
    return threads


def open_bundle(
    bundle: Path, threads: int | None = None, device: _core.Device | None = None
) -> _core.Model:
    _core.load_runtime(library_path())
    return _core.Model(bundle, thread_count(threads), _own_files(), device or _core.Device("cpu"))


def open_auto(precision: str | None, threads: int, device: _core.Device) -> _core.Model:
    return _core.Model.auto(precision, threads, _own_files(), device)


def _own_files() -> list[Path]:
    return [SHIPPED_DRAFTERS, drafter_folder(), SMALL_MODELS / "text" / "languages.bin"]
