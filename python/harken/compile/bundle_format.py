"""The names and the version of a bundle, which loading needs without the compiler."""

import json
from pathlib import Path
from typing import Any, NamedTuple

BUNDLE_FORMAT = 3
MANIFEST = "manifest.json"
TRAINED_DRAFTER = "trained.drafter"
DEVICE_MANIFEST = "device.json"


class Form(NamedTuple):
    """What a checkpoint is compiled into."""

    precision: str
    target_size: int | None = None


def write_manifest(bundle: Path, manifest: dict[str, Any]) -> None:
    (bundle / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def is_outdated(bundle: Path) -> bool:
    try:
        return bool(json.loads((bundle / MANIFEST).read_bytes())["format"] < BUNDLE_FORMAT)
    except (OSError, ValueError, LookupError, TypeError):
        return False  # the core says what is wrong with it


def outdated_note(bundle: Path) -> Path:
    """An empty marker file: the user has been told that the bundle could not be upgraded."""
    return bundle.with_name(f".{bundle.name}.outdated")
