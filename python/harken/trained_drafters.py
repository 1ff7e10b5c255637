"""Trained drafters take hours, so they are kept with the user's data, and not in the cache."""

import json
import re
import struct
import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harken.files import free_name, replacing

_PREAMBLE = struct.Struct("<4s8xI")  # the mark and the header's size
_LONGEST_HEADER = 1 << 20


@dataclass(frozen=True)
class TrainedDrafter:
    path: Path
    model: str
    fingerprint: str
    languages: list[str]


def drafter_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("harken", appauthor=False) / "drafters"


def drafter_path(fingerprint: str, languages: Iterable[str]) -> Path:
    """The core finds a checkpoint's drafters by this name."""
    parts = (re.sub(r"[^a-z0-9+]", "", part) for part in (fingerprint, "+".join(sorted(languages))))
    return drafter_folder() / f"{'.'.join(parts)}.drafter"


def drafters_in(folder: Path) -> list[TrainedDrafter]:
    """Whatever their names."""
    return list(filter(None, map(_describe, sorted(folder.glob("*")))))


def move_out_of_cache(file: Path) -> None:
    """Move a drafter to the drafters' folder. If that cannot be done, it stays where it is."""
    if not (drafter := _describe(file)):
        return
    with suppress(OSError):
        content, place = file.read_bytes(), drafter_path(drafter.fingerprint, drafter.languages)
        place.parent.mkdir(parents=True, exist_ok=True)
        namesakes = place.parent.glob(f"{place.stem}*")
        if same := next((path for path in namesakes if path.read_bytes() == content), None):
            place = same  # from a cache that is read-only, or another precision's bundle
        else:
            with replacing(place := free_name(place)) as copy:
                copy.write(content)
        file.unlink()
        warnings.warn(f"the trained drafter {file} is now {place}, outside the cache", stacklevel=1)


def _describe(file: Path) -> TrainedDrafter | None:
    if not file.is_file():
        return None
    with suppress(OSError, ValueError, LookupError, TypeError, struct.error), file.open("rb") as f:
        mark, size = _PREAMBLE.unpack(f.read(_PREAMBLE.size))
        if mark == b"HKDR":
            about = json.loads(f.read(min(size, _LONGEST_HEADER)))
            languages = list(map(str, about["languages"]))
            return TrainedDrafter(file, str(about["model"]), str(about["fingerprint"]), languages)
    return None
