"""Names a build of Harken with a model's bundle, so that no other build gets its results.

It runs as a script under the Python of that build, and compiles the bundle if there is none.
"""

import hashlib
import sys
from importlib.metadata import version
from pathlib import Path


def fingerprint(model: str) -> str:
    import harken
    from harken import _core
    from harken.loading.cache import find_bundle

    models = ["parakeet", "turbo"] if model == "auto" else [model]
    # An editable install keeps the compiled files apart from the Python ones.
    folders = sorted({Path(harken.__file__).parent, Path(_core.__file__).parent})
    files = [path for folder in folders for path in _files_under(folder)]
    # A manifest has the other files' checksums.
    files += [find_bundle(name, None) / "manifest.json" for name in models]
    digest = hashlib.sha256(version("onnxruntime").encode())
    for path in files:
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:12]


def _files_under(folder: Path) -> list[Path]:
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return sorted(path for path in paths if path.is_file())


if __name__ == "__main__":
    print(fingerprint(sys.argv[1]))
