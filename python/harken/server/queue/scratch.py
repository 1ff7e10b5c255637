"""The disk space that a long job's parts take: checking for it, and clearing what a crash left."""

import math
from http import HTTPStatus

from harken.media.conversion import RATE
from harken.server.library.database import read
from harken.server.library.recordings import ACTIVE, Recordings
from harken.server.library.storage import PARTS, Storage, parts_key
from harken.server.limits import Refusal

_SPARE_BYTES = 20_000_000  # for the database, which may share the disk


def check_scratch(storage: Storage, seconds: float, channels: int, more_bytes: int = 0) -> None:
    needed = seconds * RATE * 2 * channels + more_bytes + _SPARE_BYTES
    if (free := storage.free_bytes()) < needed:
        message = (
            f"the server's disk is too full: transcribing this needs {math.ceil(needed / 1e6)} MB "
            f"of scratch space, and {free // 10**6:.0f} MB are free"
        )
        raise Refusal(HTTPStatus.INSUFFICIENT_STORAGE, "disk_full", message)


def sweep(recordings: Recordings, partial_age: float) -> None:
    """Remove the parts of ended jobs, and half-written files untouched for so many seconds."""
    storage = recordings.storage
    storage.remove_partial_files(partial_age)
    held = storage.names_in(PARTS)  # before the query, or a job that starts now would seem ended
    active = {
        row.id for row in read(recordings.engine, f"SELECT id FROM recordings WHERE {ACTIVE}")
    }
    for id in set(held) - active:
        storage.remove(parts_key(id))
