"""The names and the version of a bundle, which loading needs without the compiler."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harken import _core
from harken.errors import ModelError

BUNDLE_FORMAT = 4
MANIFEST = "manifest.json"
TRAINED_DRAFTER = "trained.drafter"
DEVICE_MANIFEST = "device.json"


class Form(NamedTuple):
    """What a checkpoint is compiled into."""

    precision: str
    target_size: int | None = None


@dataclass(frozen=True)
class Manifest:
    """What every family's manifest has. The core checks the rest, which is in `entries`."""

    format: int
    name: str
    source: str | None
    form: Form
    family: str
    entries: dict[str, Any]

    @staticmethod
    def read(bundle: Path) -> "Manifest":
        try:
            entries = json.loads((bundle / MANIFEST).read_bytes())
            form = Form(entries["precision"], entries.get("target_size"))
            family, source = entries.get("family", "whisper"), entries.get("source")
            return Manifest(int(entries["format"]), entries["name"], source, form, family, entries)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise ModelError(f"{bundle / MANIFEST} is missing or damaged ({error})") from error

    @staticmethod
    def find(bundle: Path) -> "Manifest | None":
        """None if there is none, or it is damaged. Opening the bundle then says what is wrong."""
        try:
            return Manifest.read(bundle)
        except ModelError:
            return None


def is_bundle(folder: Path | str) -> bool:
    """A string is a hub id."""
    return isinstance(folder, Path) and (folder / MANIFEST).is_file()


def write_manifest(bundle: Path, manifest: dict[str, Any]) -> None:
    (bundle / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")


def is_outdated(bundle: Path) -> bool:
    """Whether compiling it again would give another format, or another padding."""
    manifest = Manifest.find(bundle)
    return manifest is not None and (manifest.format < BUNDLE_FORMAT or _has_unfit_cache(bundle))


def is_slowed(bundle: Path) -> bool:
    """Whether it is outdated in a way that costs speed."""
    if not is_outdated(bundle):
        return False
    manifest = Manifest.read(bundle)
    has_old_kernels = manifest.format < 3 or manifest.family == "parakeet"
    return (has_old_kernels and manifest.form.precision == "int8") or _has_unfit_cache(bundle)


def _has_unfit_cache(bundle: Path) -> bool:
    try:
        return _core.tools.padding_of(bundle)[1]
    except ModelError:
        return False  # opening it gives the same error


def fits_padding(programs: Path) -> bool:
    """Whether a device's programs can encode short windows with their bundle's padding."""
    padding, _ = _core.tools.padding_of(programs.parent)
    try:
        layout = json.loads((programs / DEVICE_MANIFEST).read_bytes())
        made_for = "sample" if layout.get("takes_sample") else "cache"
        return padding == "whole" or (padding == made_for and len(layout["encoder_lengths"]) > 1)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return True  # the core says what is wrong with them


def outdated_note(bundle: Path) -> Path:
    """An empty marker file: the user has been told that the bundle could not be upgraded.

    Its version rises when there is a new reason to upgrade, so that they are told again.
    """
    return bundle.with_name(f".{bundle.name}.outdated.v2")
