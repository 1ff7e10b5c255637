"""The recordings to train on, and which of them are held out."""

import csv
import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from harken._core import language_code
from harken.errors import AudioError
from harken.folders import media_below

_HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class Recording:
    path: Path
    speaker: str
    text: str = ""  # what was said, if a table gives it

    @property
    def key(self) -> str:
        """Changes when the file does."""
        status = self.path.stat()
        state = ascii((self.path.resolve(), status.st_size, status.st_mtime_ns))
        return hashlib.sha256(state.encode()).hexdigest()[:24]


def find_recordings(source: Path, language: str | None = None) -> list[Recording]:
    """The audio in a folder, or in a table with a `path` column.

    A table's `speaker` and `text` are used if it has them. Rows in other languages are left out.
    """
    recordings = _from_folder(source) if source.is_dir() else _from_table(source, language)
    if len(recordings) < 2:
        raise AudioError(f"{source} must give at least two recordings, since some are held out")
    return recordings


def held_out_speakers(recordings: list[Recording]) -> set[str]:
    """The least heard speakers, up to a twentieth of the recordings, and at least one."""
    counts = Counter(recording.speaker for recording in recordings)
    held: set[str] = set()
    room = _HELD_OUT_SHARE * len(recordings)
    for speaker in sorted(counts, key=lambda name: (counts[name], name)):
        room -= counts[speaker]
        if held and room < 0:
            break
        held.add(speaker)
    return held


def _from_folder(folder: Path) -> list[Recording]:
    def fail(message: str) -> None:
        raise AudioError(message)

    paths = sorted(media_below(str(folder), fail))
    return _with_speakers(paths, [p.relative_to(folder).as_posix() for p in paths], guess=True)


def _from_table(table: Path, language: str | None) -> list[Recording]:
    try:
        lines = table.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise AudioError(f"{table} is neither a folder nor a table in UTF-8") from error
    for index, line in enumerate(lines):
        names = [name.strip(' "').lower() for name in re.split(r"[\t,;]", line)]
        if "path" in names:
            lines = lines[index + 1 :]
            break
    else:
        raise AudioError(f"{table} has no column called path")
    separator = next((mark for mark in "\t;," if mark in line), "\t")
    quoting = csv.QUOTE_NONE if separator == "\t" and '"' not in line else csv.QUOTE_MINIMAL
    rows = [
        {name: cell.strip() for name, cell in zip(names, cells, strict=False)}
        for cells in csv.reader(lines, delimiter=separator, quoting=quoting)  # type: ignore[arg-type]
    ]
    rows = [row for row in rows if row.get("path")]
    if language:
        rows = [row for row in rows if language_code(row.get("language") or language) == language]
    paths = [table.parent / row["path"] for row in rows]
    if missing := next((path for path in paths if not path.is_file()), None):
        raise AudioError(f"{table} lists {missing}, which is not a file")
    speakers = [row.get("speaker") or row["path"] for row in rows]
    recordings = _with_speakers(paths, speakers, guess="speaker" not in names)
    texts = (row.get("text") or row.get("sentence", "") for row in rows)
    return [replace(r, text=text) for r, text in zip(recordings, texts, strict=True)]


def _with_speakers(paths: list[Path], names: list[str], *, guess: bool) -> list[Recording]:
    """The guess is a file's first folder, or its name up to a hyphen or underscore.

    With one speaker only, each file counts as another.
    """
    if guess:
        names = [re.split("/" if "/" in name else "[-_]", name)[0] for name in names]
    if len(set(names)) == 1:
        names = [str(path) for path in paths]
    return [Recording(path, name) for path, name in zip(paths, names, strict=True)]
