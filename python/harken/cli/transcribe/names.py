"""Names the files in an output folder so that no two recordings ever share one.

`talk.mp3` is written to `talk.srt`. If that name is another recording's, it gets `talk.mp3.srt`,
then `talk.mp3-2.srt`. A name's owner is noted in `.harken/NAME.source` beside the outputs. That
file is written under a lock, so runs at the same time agree too.
"""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from harken.cli.common.inputs import Recording
from harken.cli.common.output_files import NOTES_FOLDER
from harken.files import replacing
from harken.writers import FORMATS


class OutputFolder:
    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self._root = root

    def knows(self, recording: Recording) -> bool:
        return _owner(self._find(recording)) is not None

    def has_outputs(self, recording: Recording) -> bool:
        """Whether a file of any format has the name that `claim` would give now."""
        stem = self._find(recording)
        return any(os.path.exists(f"{stem}.{format}") for format in FORMATS)

    def claim(self, recording: Recording) -> Path:
        """The path of the recording's own outputs, less their extension."""
        source = self._source(recording)
        return next(stem for stem in self._stems(recording) if _claim(stem, source))

    def _find(self, recording: Recording) -> Path:
        source = self._source(recording)
        return next(stem for stem in self._stems(recording) if _owner(stem) in (None, source))

    def _stems(self, recording: Recording) -> Iterator[Path]:
        whole = self._root / recording.relative
        yield whole.with_suffix("")
        yield whole
        for number in itertools.count(2):
            yield Path(f"{whole}-{number}")

    def _source(self, recording: Recording) -> bytes:
        if recording.file is None:
            return b"pipe " + os.urandom(16).hex().encode()
        folder = (self._root / recording.relative).parent.resolve()
        if recording.file.drive != folder.drive:
            return os.fsencode(recording.file)
        # Relative, so that recordings and outputs can be moved together.
        return os.fsencode(os.path.relpath(recording.file, folder))


def _note(stem: Path) -> Path:
    return stem.parent / NOTES_FOLDER / f"{stem.name}.source"


def _owner(stem: Path) -> bytes | None:
    """The recording that owns a name. A full disk could leave an empty note, which names none."""
    try:
        return _note(stem).read_bytes() or None
    except FileNotFoundError:
        return None


def _claim(stem: Path, source: bytes) -> bool:
    """Take the name if it is free, and say whether it is now this source's."""
    if _owner(stem) is None:
        from filelock import FileLock

        note = _note(stem)
        note.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(note.with_name("lock")):
            if _owner(stem) is None:
                with replacing(note) as file:
                    file.write(source)
    return _owner(stem) == source
