"""The bundles in the cache, and what compiling and training leave beside them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harken.compile.bundle_format import DEVICE_MANIFEST, TRAINED_DRAFTER, Manifest
from harken.errors import ModelError
from harken.loading.cache import PRECISIONS, cache_folder
from harken.trained_drafters import drafters_in

_LEFTOVERS = (".partial", ".training", ".probes.v1", ".outdated", ".outdated.v2")
_NAME = rf"\.?((.+)\.({'|'.join(PRECISIONS)}|\d+)\.v1)({'|'.join(map(re.escape, _LEFTOVERS))})?"


@dataclass(frozen=True)
class CachedBundle:
    model: str  # a hub id with any revision, or folder-DIGEST
    form: str  # a precision, or a target size in bytes
    path: Path  # it does not exist if the first compilation was stopped

    def paths(self) -> list[Path]:
        """What is there of it, with the bundle itself last."""
        found = [*map(self.beside, _LEFTOVERS), self.path]
        return [path for path in found if path.exists() or path.is_symlink()]

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(f".{self.path.name}{suffix}")

    def trained(self) -> list[Path]:
        """Drafters and unfinished training, which no download brings back."""
        # A compilation that is killed can leave the old bundle in its staging folder.
        folders = self.path, self.beside(".partial") / "old"
        found = [drafter.path for folder in folders for drafter in drafters_in(folder)]
        found += [folder / TRAINED_DRAFTER for folder in folders]  # even a damaged one
        return [path for path in dict.fromkeys([*found, self.beside(".training")]) if path.exists()]

    def notes(self) -> list[str]:
        notes = [path.parent.name for path in sorted(self.path.glob(f"*/{DEVICE_MANIFEST}"))]
        for path in self.trained():
            notes.append("unfinished training" if path.is_dir() else "trained drafter")
        if not self.path.exists():
            notes.append("unfinished")
        elif not is_complete(self.path):
            notes.append("damaged")
        elif "/" not in self.model:
            notes.append(f"from {Manifest.read(self.path).name}")
        return notes


def cached_bundles() -> list[CachedBundle]:
    matches = (re.fullmatch(_NAME, path.name) for path in cache_folder().glob("*"))
    found = {CachedBundle(_model(m[2]), m[3], cache_folder() / m[1]) for m in matches if m}
    return sorted(found, key=lambda bundle: (bundle.model, bundle.form))


def is_complete(bundle: Path) -> bool:
    """Whether every file has its size. Unlike a check of the hashes, this is instant."""
    with suppress(ModelError, OSError, LookupError, TypeError, AttributeError):
        files = Manifest.read(bundle).entries["files"].items()
        return all((bundle / name).stat().st_size == entry["size"] for name, entry in files)
    return False


def _model(identity: str) -> str:
    """The reverse of `source_identity`, since a damaged manifest cannot give the name."""
    name, at, revision = identity.partition("@")
    return name.replace("--", "/") + at + revision.replace("%2F", "/")
