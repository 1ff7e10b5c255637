"""Replaces folders atomically, and lists their files' checksums for later verification."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock


def bundle_lock(bundle: Path) -> FileLock:
    """A second process that compiles the same bundle waits here, and then finds it finished."""
    return FileLock(bundle.with_name(f".{bundle.name}.lock"))


@contextmanager
def replacing_folder(destination: Path) -> Iterator[Path]:
    """Yield an empty folder that then replaces `destination`. Its parent is for scratch files."""
    staging = destination.with_name(f".{destination.name}.partial")
    _clear(staging, destination)  # left by a process that was killed
    try:
        (staging / "new").mkdir(parents=True)
        yield staging / "new"
        for path in _files(staging / "new"):
            with path.open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could keep the rename and lose the content
        if destination.exists():
            destination.rename(staging / "old")
        (staging / "new").rename(destination)
    finally:
        _clear(staging, destination)


def _clear(staging: Path, destination: Path) -> None:
    if (staging / "old").exists() and not destination.exists():  # stopped between the renames
        (staging / "old").rename(destination)
    shutil.rmtree(staging, ignore_errors=True)


def describe_files(folder: Path) -> dict[str, Any]:
    return {path.relative_to(folder).as_posix(): _describe(path) for path in _files(folder)}


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _describe(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"size": path.stat().st_size, "sha256": digest}
