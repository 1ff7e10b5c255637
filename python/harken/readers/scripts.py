"""A text that is to be aligned: plain, or the cues of an SRT or VTT file."""

import os
import re
from dataclasses import replace
from pathlib import Path

from harken.errors import OptionError
from harken.readers.cues import is_vtt, read_cues, with_times
from harken.readers.text_files import read_text
from harken.results import Segment, Transcript

_SUFFIXES = (".txt", ".md", ".srt", ".vtt")
_GAP = 0.084  # seconds: two frames


class Script:
    def __init__(self, source: str | os.PathLike[str]) -> None:
        if not isinstance(source, str | os.PathLike):
            raise OptionError("the text must be a string, or the path of a text file")
        is_file = not isinstance(source, str) or (
            "\n" not in source and source.lower().endswith(_SUFFIXES)
        )
        content = read_text(source) if is_file else str(source).lstrip("\ufeff")
        self._rows = re.split("\r\n|[\r\n\u2028\u2029]", content.encode(errors="replace").decode())
        self._cues = list(read_cues(self._rows))
        self.format = ("vtt" if is_vtt(self._rows) else "srt") if self._cues else None
        if is_file and not self._cues and Path(source).suffix.lower() in (".srt", ".vtt"):
            raise OptionError(
                f"{source} has no cue with times such as 00:00:01,000 --> 00:00:02,500"
            )

    @property
    def content(self) -> str:
        """It makes the same script again, without reading a pipe twice."""
        return "\n".join(self._rows) + "\n"

    @property
    def spoken_text(self) -> str:
        """Each cue is a paragraph, and stays on its own lines, which warnings name."""
        if not self._cues:
            return self.content
        rows = [""] * len(self._rows)
        for cue in self._cues:
            rows[cue.row + 1 : cue.row + 1 + len(cue.lines)] = cue.lines
        return "\n".join(rows)

    def keep_cues(self, result: Transcript) -> Transcript:
        """Each segment takes its cue's lines, and its time on screen if there is room for that."""
        if not self._cues:
            return result
        starts = self._starts(result)
        segments = []
        for segment, cue in zip(result.segments, self._cues, strict=True):
            start, following = starts[segment.id : segment.id + 2]
            words = tuple(replace(word, speaker=cue.speaker) for word in segment.words or ())
            if not _is_heard(segment):
                words = tuple(replace(word, start=start, end=start) for word in words)
            end = round(max(words[-1].end, min(start + cue.end - cue.start, following - _GAP)), 3)
            segments.append(
                replace(
                    segment, start=start, end=end, words=words, lines=cue.lines, speaker=cue.speaker
                )
            )
        return replace(result, segments=tuple(segments))

    def retimed(self, result: Transcript) -> str:
        """The subtitle file with nothing changed but its times, so its markup and layout stay."""
        rows, mark = list(self._rows), "." if self.format == "vtt" else ","
        for cue, segment in zip(self._cues, result.segments, strict=True):
            rows[cue.row] = with_times(rows[cue.row], segment.start, segment.end, mark)
        return "\n".join(rows)

    def _starts(self, result: Transcript) -> list[float]:
        """And the recording's end. A cue such as [music] moves as far as the last heard one did."""
        pairs = list(zip(result.segments, self._cues, strict=True))
        shift = next(segment.start - cue.start for segment, cue in pairs if _is_heard(segment))
        earliest, starts = 0.0, []
        for segment, cue in pairs:
            if _is_heard(segment):
                shift, earliest = segment.start - cue.start, segment.end
                starts.append(segment.start)
            else:
                earliest = round(max(cue.start + shift, earliest), 3)
                starts.append(earliest)
        starts.append(result.duration)
        for index in reversed(range(len(pairs))):
            starts[index] = min(starts[index], starts[index + 1])
        return starts


def _is_heard(segment: Segment) -> bool:
    return any(word.heard for word in segment.words or ())
