"""The registry of model families, and what each must supply to the compiler."""

from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from harken.checkpoints import hub
from harken.checkpoints.checkpoint import Checkpoint
from harken.compile.bundle_format import Form
from harken.errors import ModelError

# Each one's module, by its name in manifests, with which a checkpoint's model_type begins too.
FAMILIES = {
    "whisper": "harken.compile.whisper.family",
    "parakeet": "harken.compile.parakeet.family",
}


class Family(Protocol):
    DOWNLOADS: list[str]  # the files of a checkpoint that it reads, besides the usual ones
    OWN_FILES: tuple[str, ...]  # the same for a bundle
    TARGETS: tuple[str, ...]  # the kinds of device programs that it has

    def open_checkpoint(self, folder: Path, /) -> Any: ...

    def write_bundle(
        self, checkpoint: Any, manifest: dict[str, Any], form: Form, bundle: Path, notes: Path, /
    ) -> None:
        """Adds its entries to `manifest` too. `notes` is a file in which slow work can resume."""

    def write_programs(
        self, checkpoint: Any, bundle: Path, target: str, folder: Path, /
    ) -> dict[str, Any]:
        """Returns its entries for device.json."""

    def are_current(self, programs: Path, target: str, /) -> bool:
        """False if `write_programs` would now write better ones."""

    def is_same_model(self, checkpoint: Any, bundle: Path, /) -> bool: ...


def family_name(model_type: object) -> str:
    return str(model_type).partition("_")[0]


def find_family(name: str) -> Family:
    return import_module(FAMILIES[name])


def family_of(checkpoint: Path) -> Family:
    name = family_name(Checkpoint(checkpoint).config.get("model_type"))
    if name not in FAMILIES:
        known = " or ".join(map(str.title, FAMILIES))
        raise ModelError(
            f"{checkpoint / 'config.json'} does not describe a {known} model in the format of "
            "transformers"
        )
    return find_family(name)


def fetch_checkpoint(source: Path | str) -> Path:
    """A folder as it is, or the download of a hub id."""
    if isinstance(source, Path):
        return source
    folder = hub.download_checkpoint(source)
    # Asking for these for every family would fail offline, after a download that lacks them.
    if more := family_of(folder).DOWNLOADS:
        hub.download(source, more)
    return folder


def open_same_model(checkpoint: Path, bundle: Path) -> Any:
    """Raise if `bundle` was compiled from other weights, as when a hub model has changed."""
    family = family_of(checkpoint)
    opened = family.open_checkpoint(checkpoint)
    if not family.is_same_model(opened, bundle):
        raise ModelError(f"the model has changed since {bundle} was compiled; delete that")
    return opened
