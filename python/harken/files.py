"""Writes files so that they are never seen half written."""

import errno
import itertools
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

_PARTIAL = "." + "[0-9a-f]" * 16 + ".partial"
_LOCKING_TIME = 60  # seconds for which an empty file may belong to a writer that has yet to lock it


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block raises no exception.

    The file keeps its mode and owner, and a symbolic link to it stays one.
    """
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():  # or the error would name the temporary file
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(target.parent))
    _remove_abandoned(target.parent)
    partial = target.with_name(f".{os.urandom(8).hex()}.partial")
    with ExitStack() as until_renamed:
        until_renamed.callback(partial.unlink, missing_ok=True)
        with partial.open("xb") as file:
            with suppress(OSError):  # some network disks have no locks
                until_renamed.enter_context(_locked(partial))
            _copy_access(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave an empty file that looks done
        partial.replace(target)


def write_whole(path: str | os.PathLike[str], pieces: Iterable[str]) -> None:
    """Write the pieces as UTF-8: all of them, or nothing."""
    with replacing(path) as file:
        file.writelines(piece.encode("utf-8", "replace") for piece in pieces)


def free_name(path: Path) -> Path:
    """`path` if nothing is there, or else the first free one of NAME-2.EXT, NAME-3.EXT..."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not os.path.lexists(each))


def _copy_access(original: Path, new: Path) -> None:
    try:
        status = original.stat()
    except FileNotFoundError:
        return
    if not stat.S_ISREG(status.st_mode):  # a rename would replace a pipe or a device
        raise OSError(errno.EINVAL, "it is not a regular file", str(original))
    if sys.platform != "win32":
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):  # only root may give a file away
                os.chown(new, *owner)
    with suppress(PermissionError):  # FAT has no modes
        new.chmod(stat.S_IMODE(status.st_mode))


@contextmanager
def _locked(partial: Path) -> Iterator[None]:
    """Raises OSError if a writer has it. Windows needs no lock, as it deletes no open file."""
    if sys.platform == "win32":
        yield
    else:
        import fcntl

        with partial.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield


@cache  # or a folder of many outputs would be listed for each
def _remove_abandoned(folder: Path) -> None:
    """Delete the temporary files of writers that were killed."""
    for partial in folder.glob(_PARTIAL):
        with suppress(OSError):
            status = partial.stat()
            if status.st_size or time.time() - status.st_mtime > _LOCKING_TIME:
                with _locked(partial):
                    partial.unlink()
