"""The one rule by which commands write files.

A file is replaced only if Harken wrote it and nobody has changed it since, or with `--overwrite`.
An input is never replaced. A note with the checksum of what was written tells whose a file is, so
losing a note can only make Harken keep more. The note also has the kind of work, since a command
must not replace what it cannot make again.
"""

import argparse
import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from harken.cli.common.console import report
from harken.errors import OptionError
from harken.files import free_name, replacing, write_whole

NOTES_FOLDER = ".harken"

# A model's own text may be replaced by any kind, and the others only by their like.
Kind = Literal["raw", "corrected", "session", "report"]


def add_overwrite(add: Callable[..., argparse.Action], more: str = "") -> None:
    summary = f"replace files that Harken did not write, or that were changed since{more}"
    add("--overwrite", action="store_true", help=summary)


class OutputFiles:
    def __init__(self, inputs: Iterable[Path | None], overwrite: bool, kind: Kind) -> None:
        self.kept_any = False
        self._kind = kind
        self._inputs = set(filter(None, map(_identity, filter(None, inputs))))
        self._overwrite = overwrite

    def check(self, outputs: Iterable[Path | None]) -> None:
        """Refuse paths that can never be written, before a run that may take long."""
        taken = set()
        for output in filter(None, outputs):
            path = Path(os.path.realpath(output))
            if path in taken or self.is_input(path):
                raise OptionError(f"cannot write {output}: it is an input, or another output")
            if path.exists() and not path.is_file():
                raise OptionError(f"cannot write {output}: it is not a regular file")
            if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
                raise OptionError(f"cannot write {output}: its folder is missing or read-only")
            taken.add(path)

    def is_input(self, path: Path) -> bool:
        return _identity(path) in self._inputs

    def _reason_to_keep(self, path: Path) -> str | None:
        if self.is_input(path):
            return "it is an input"
        # An empty file, such as one from mktemp, holds nobody's work.
        if self._overwrite or not path.is_file() or not path.stat().st_size:
            return None
        if (kind := kind_of(path)) is None:
            return "Harken did not write it, or it was changed since; --overwrite replaces it"
        if kind not in ("raw", self._kind):
            return "it holds work that this command cannot make again; --overwrite replaces it"
        return None

    def may_write(self, path: Path) -> bool:
        """If not, it says that the file was kept."""
        if reason := self._reason_to_keep(path):
            self.kept_any = True
            report(f"kept {path}: {reason}")
        return not reason

    def write(self, path: Path, content: bytes, kind: Kind | None = None) -> bool:
        """Return whether the file was written."""
        if allowed := self.may_write(path):
            with replacing(path) as file:
                file.write(content)
            note_as_written(path, kind or self._kind)
        return allowed

    def place_for(self, path: Path, report: Callable[[str], None] = report) -> Path:
        """For work that is slow or impossible to repeat: `path`, or if that is kept a free name."""
        if reason := self._reason_to_keep(path):
            other = free_name(path)
            report(f"kept {path}, and writing {other} instead: {reason}")
            return other
        return path


def write_report(path: Path, pieces: Iterable[str]) -> None:
    write_whole(path, pieces)
    note_as_written(path, "report")


def note_as_written(path: Path, kind: Kind) -> None:
    beside, apart = _notes(path)
    note = beside if beside.parent.is_dir() else apart
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"{kind} {checksum(path)}", encoding="ascii")


def was_written(path: Path) -> bool:
    """By Harken, though it may have been changed since."""
    return any(map(os.path.exists, _notes(path)))


def kind_of(path: Path) -> str | None:
    """None unless the file is as Harken wrote it."""
    for note in _notes(path):
        with suppress(OSError, ValueError):
            kind, noted = note.read_text(encoding="ascii").split()
            return kind if noted == checksum(path) else None
    return None


def forget(path: Path) -> None:
    """The file counts as the user's from now on."""
    for note in _notes(path):
        with suppress(OSError):
            note.unlink()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _notes(path: Path) -> tuple[Path, Path]:
    """The notes of `transcribe`'s output folders move with them. Other folders are left clean."""
    from platformdirs import user_state_path

    name, whole = (
        hashlib.sha256(os.fsencode(text)).hexdigest()[:32]
        for text in (path.name, os.path.realpath(path))
    )
    return (
        path.parent / NOTES_FOLDER / f"{name}.written",
        user_state_path("harken", appauthor=False) / "written" / whole,
    )


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file: links, and other letter cases where those are ignored."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
