"""A text that is to be aligned: plain, Markdown, or the cues of an SRT or VTT file."""

import os
import re
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from harken.errors import OptionError
from harken.readers.cues import is_vtt, move_cue, read_cues
from harken.results import Segment, Transcript
from harken.text_files import MARK, read_text

# The core takes 8 MiB of spoken text. A file has room for its times, markup and encoding too.
_MOST_BYTES = 32 << 20
# A file that was converted to Windows line ends twice has two returns.
_LINE_END = re.compile("(\r{0,2}\n|[\r\u2028\u2029])")
_GAP = 0.084  # seconds: two frames
_GLIMPSE = 0.5  # seconds on screen in which nothing can be read
_MOST_LINES_NAMED = 10


class Script:
    def __init__(self, source: str | os.PathLike[str]) -> None:
        if not isinstance(source, str | os.PathLike):
            raise OptionError("the text must be a string, or the pathlib.Path of a text file")
        if isinstance(source, str):
            content, suffix = source, ""
        else:
            content, suffix = read_text(source, _MOST_BYTES), Path(source).suffix.lower()
        if len(content) > _MOST_BYTES:
            raise OptionError("the text is larger than the limit of 8 MiB")
        self._mark = MARK if content.startswith(MARK) else ""
        parts = _LINE_END.split(content.lstrip(MARK).encode(errors="replace").decode())
        self._rows, self._line_ends = parts[::2], parts[1::2]
        self._cues = list(read_cues(self._rows))
        self.format = ("vtt" if is_vtt(self._rows) else "srt") if self._cues else None
        if not self._cues and suffix in (".srt", ".vtt"):
            raise OptionError(
                f"{source} has no cue with times such as 00:00:01,000 --> 00:00:02,500"
            )
        if not self._cues and suffix in (".md", ".markdown"):
            from harken.readers.markdown import strip_markdown

            self._rows = strip_markdown("\n".join(self._rows)).split("\n")

    @property
    def content(self) -> str:
        """It makes the same script again, without reading a pipe twice."""
        return "\n".join(self._rows) + "\n"

    @property
    def spoken_text(self) -> str:
        """Each voice of a cue is a paragraph, and starts on its own line, which warnings name."""
        if not self._cues:
            return self.content
        rows = [""] * len(self._rows)
        for cue in self._cues:
            if cue.voices:
                lines = "\f".join("\n".join(voice.lines) for voice in cue.voices).split("\n")
                rows[cue.text_rows[0] : cue.text_rows[0] + len(lines)] = lines
        return "\n".join(rows)

    def keep_cues(self, result: Transcript) -> Transcript:
        """Each segment takes its cue's lines, and its time on screen if there is room for that."""
        if not self._cues:
            return result
        # The voices of one cue share its time.
        parts = [
            (voice, cue.start + index * share, share)
            for cue in self._cues
            for index, voice in enumerate(cue.voices)
            for share in [(cue.end - cue.start) / len(cue.voices)]
        ]
        starts = _starts(result, [start for _, start, _ in parts])
        segments = []
        for segment, (voice, _, duration) in zip(result.segments, parts, strict=True):
            start, following = starts[segment.id : segment.id + 2]
            speaker, lines = voice.speaker, voice.lines
            words = tuple(replace(word, speaker=speaker) for word in segment.words or ())
            if not _is_placed(segment):
                words = tuple(replace(word, start=start, end=start) for word in words)
            end = round(max(words[-1].end, min(start + duration, following - _GAP)), 3)
            segments.append(
                replace(segment, start=start, end=end, words=words, lines=lines, speaker=speaker)
            )
        result = replace(result, segments=tuple(segments))
        return replace(result, warnings=(*result.warnings, *self._report_glimpses(result)))

    def retimed(self, result: Transcript) -> str:
        """The subtitle file with nothing changed but its times, so its markup and layout stay."""
        rows, mark = list(self._rows), "." if self.format == "vtt" else ","
        for cue, times in zip(self._cues, self._cue_times(result), strict=True):
            move_cue(rows, cue, *times, mark)
        return self._mark + "".join(map("".join, zip_longest(rows, self._line_ends, fillvalue="")))

    def _cue_times(self, result: Transcript) -> list[tuple[float, float]]:
        """A cue without text has no segment, and moves as far as the one before it did."""
        first = next(cue for cue in self._cues if cue.voices)
        shift, clock, used = result.segments[0].start - first.start, 0.0, 0
        times = []
        for cue in self._cues:
            if own := result.segments[used : used + len(cue.voices)]:
                start, clock, shift = own[0].start, own[-1].end, own[0].start - cue.start
                used += len(own)
            else:
                is_last = used == len(result.segments)
                latest = result.duration if is_last else result.segments[used].start
                start = min(max(cue.start + shift, clock), latest)
                clock = min(max(cue.end + shift, start), latest)
            times.append((start, clock))
        return times

    def _report_glimpses(self, result: Transcript) -> list[str]:
        lines = [
            str(cue.text_rows[0] + 1)
            for cue, (start, end) in zip(self._cues, self._cue_times(result), strict=True)
            if cue.voices and end - start < min(_GLIMPSE, (cue.end - cue.start) / 2)
        ]
        named = ", ".join(lines[:_MOST_LINES_NAMED]) + " ..." * (len(lines) > _MOST_LINES_NAMED)
        message = f"{len(lines)} of {len(self._cues)} cues have no room, and show for under"
        return [f"{message} {_GLIMPSE} s: see line {named}"] if lines else []


def _starts(result: Transcript, old_starts: list[float]) -> list[float]:
    """And the recording's end. A cue such as [music] moves as far as the last heard one did."""
    pairs = list(zip(result.segments, old_starts, strict=True))
    shift = next(segment.start - old for segment, old in pairs if _is_placed(segment))
    earliest, starts = 0.0, []
    for segment, old in pairs:
        if _is_placed(segment):
            shift, earliest = segment.start - old, segment.end
            starts.append(segment.start)
        else:
            earliest = round(max(old + shift, earliest), 3)
            starts.append(earliest)
    starts.append(result.duration)
    for index in reversed(range(len(pairs))):
        starts[index] = min(starts[index], starts[index + 1])
    return starts


def _is_placed(segment: Segment) -> bool:
    return any(word.heard or word.end > word.start for word in segment.words or ())
