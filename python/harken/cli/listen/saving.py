"""Saves a live transcript as it grows, so that a crash loses no confirmed text."""

import itertools
import os
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harken import writers
from harken.cli.common.output_files import OutputFiles, forget, note_as_written
from harken.files import free_name, replacing
from harken.results import Segment, Transcript

# The others are written at the end, and have a plain file beside them until then.
_GROWING_FORMATS = ("txt", "srt", "vtt", "tsv")
# A cue's text has no blank line, and no arrow.
_CUE_NUMBER = re.compile(r"^\d+(?=\n.* --> )", re.MULTILINE)


class LiveOutput:
    """Nothing is touched until there is text. No earlier session is lost without `overwrite`."""

    def __init__(
        self,
        path: Path,
        files: OutputFiles,
        overwrite: bool,
        report: Callable[[str], None],
        *,
        is_dictated: bool = False,
    ) -> None:
        self._is_dictated = is_dictated
        self._files, self._overwrite, self._report = files, overwrite, report
        self._path, self._format = path, writers.format_of(path)
        self._grows = self._format in _GROWING_FORMATS
        self._growing: _GrowingFile | None = None
        self._is_failing = False

    def update(self, finished: Sequence[Segment], unfinished: Sequence[Segment]) -> None:
        """A failure is reported, and tried again with the next text, since listening goes on."""
        try:
            self._grow(finished, unfinished)
        except OSError as error:
            if not self._is_failing:
                self._report(f"error: cannot write {self._path}: {error.strerror}; still listening")
            self._is_failing = True
        else:
            if self._is_failing:
                self._report(f"{self._path} is being saved again, and lacks nothing")
            self._is_failing = False

    def finish(self, transcript: Transcript) -> None:
        if not transcript.segments and not self._growing and self._holds_work(self._path):
            self._report(f"kept {self._path}: there was no speech to save")
            return
        try:
            if self._grows:
                path = self._grow(transcript.segments, ()).close()
            else:
                content = writers.as_bytes(transcript, self._format, name=self._path.stem)
                with replacing(path := self._make_room()) as file:
                    file.write(content)
                if self._growing and not self._growing.was_changed():
                    self._growing.path.unlink()
        except OSError as error:
            rest = f"; {self._growing.path} has what was saved" if self._growing else ""
            raise OSError(f"cannot write {self._path}: {error.strerror}{rest}") from error
        note_as_written(path, "session")

    def _grow(self, finished: Sequence[Segment], unfinished: Sequence[Segment]) -> "_GrowingFile":
        if self._growing and self._growing.was_changed():
            changed, self._growing = self._growing.path, None
            if self._grows:
                self._path = free_name(changed)
                self._report(f"{changed} was changed or moved, so all goes to {self._path}")
        if self._growing is None and self._grows:
            self._path = self._make_room()
            self._growing = _GrowingFile(self._path, self._format, self._is_dictated)
        elif self._growing is None:
            plain = free_name(self._path.with_name(f"{self._path.name}.txt"))
            self._growing = _GrowingFile(plain, "txt", self._is_dictated, like=self._path)
        self._growing.write(finished, unfinished)
        return self._growing

    def _make_room(self) -> Path:
        """The path to write. Unlike a file's transcript, a session cannot be made again."""
        if (path := self._files.place_for(self._path, self._report)) != self._path:
            return path
        if self._holds_work(self._path) and not self._overwrite:
            earlier = free_name(self._path.with_stem(f"{self._path.stem}.earlier"))
            with replacing(earlier) as copy, self._path.open("rb") as original:
                shutil.copyfileobj(original, copy)
            shutil.copymode(self._path, earlier)
            self._report(f"the earlier {self._path} is now {earlier}")
        return self._path

    @staticmethod
    def _holds_work(path: Path) -> bool:
        return path.is_file() and path.stat().st_size > 0


class _GrowingFile:
    """Only what is new is written, so the cost does not grow, and `tail -f` can follow."""

    def __init__(
        self, path: Path, format: str, is_dictated: bool, like: Path | None = None
    ) -> None:
        self._is_running_text = is_dictated and format == "txt"
        self.path, self._format = path, format
        self._segments = self._cues = self._bytes = 0  # of the finished segments that are saved
        self._tail = b""  # what follows them
        with replacing(path):
            pass
        forget(path)
        if like:
            with suppress(OSError):
                shutil.copymode(like, path)
        self._state = _state_of(path)

    def was_changed(self) -> bool:
        return _state_of(self.path) != self._state

    def write(self, finished: Sequence[Segment], unfinished: Sequence[Segment]) -> None:
        numbers = itertools.count(self._cues + 1)
        final = self._render(finished[self._segments :], numbers, is_first=not self._bytes)
        cues = self._cues + final.count(b" --> ")
        tail = self._render(unfinished, numbers, is_first=not (self._bytes or final))
        if self._format == "txt" and not self._is_running_text:
            tail = tail.removesuffix(b"\n")  # its line goes on
        content, known, self._tail = final + tail, self._tail, b""
        same = len(known) if content.startswith(known) else 0
        try:
            with self.path.open("r+b") as file:
                file.seek(self._bytes + same)
                file.write(content[same:])
                file.truncate()
        finally:
            self._state = _state_of(self.path)
        self._segments, self._cues, self._tail = len(finished), cues, tail
        self._bytes += len(final)

    def close(self) -> Path:
        with self.path.open("r+b") as file:
            if not self._bytes:  # the header of a transcript without speech
                file.write(writers.render(_NOTHING, self._format).encode())
            file.flush()
            os.fsync(file.fileno())
        return self.path

    def _render(
        self, segments: Sequence[Segment], numbers: "itertools.count[int]", *, is_first: bool
    ) -> bytes:
        if not segments:
            return b""
        if self._is_running_text:
            return "".join(segment.text for segment in segments).encode("utf-8", "replace")
        text = writers.render(replace(_NOTHING, segments=tuple(segments)), self._format)
        if self._format == "srt":
            text = _CUE_NUMBER.sub(lambda _: str(next(numbers)), text)
        elif not is_first:  # without the header
            text = text.split("\n", writers.render(_NOTHING, self._format).count("\n"))[-1]
        return text.encode("utf-8", "replace")


_NOTHING = Transcript("", None, 0.0, ())


def _state_of(path: Path) -> tuple[int, int, int] | None:
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None
