"""Verifies a bundle's checksums when its files have changed, so that a normal start reads none."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def verify_if_changed(listing: Path, records: Path, verify: Callable[[], None]) -> None:
    """Call `verify` unless the "files" of the JSON `listing` are as they were when it last passed.

    The record goes into the folder `records`, since a bundle may be read-only or shared.
    """
    record = records / f".{hashlib.sha256(os.fsencode(listing)).hexdigest()[:32]}.verified.v1"
    state = None
    # If the files or the record cannot be read, fall through: `verify` names any real damage.
    with suppress(OSError, ValueError, LookupError, TypeError):
        state = _state_of(listing)
        if record.read_text(encoding="ascii") == state:
            return
    verify()
    if state:
        with suppress(OSError):
            records.mkdir(parents=True, exist_ok=True)
            record.write_text(state, encoding="ascii")


def _state_of(listing: Path) -> str:
    names = [listing.name, *json.loads(listing.read_bytes())["files"]]
    stats = {name: (listing.parent / name).stat() for name in names}
    # A copy can keep a file's size and its time of modification, but not its ctime.
    return json.dumps({n: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for n, s in stats.items()})
