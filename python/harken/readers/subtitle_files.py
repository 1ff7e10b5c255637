"""A subtitle file, whose cues are aligned and then written back."""

import re
from dataclasses import replace
from itertools import zip_longest

from harken._core import space_between
from harken.readers.cues import move_cue, read_cues, subtitle_format
from harken.readers.file_cues import FileCue, Voice
from harken.readers.segments import new_segment, transcript_of, with_turns
from harken.results import Segment, Transcript
from harken.text_files import MARK

# A file that was converted to Windows line ends twice has two returns.
_LINE_END = re.compile("(\r{0,2}\n|[\r\u2028\u2029])")
_GAP = 0.084  # seconds: two frames
_GLIMPSE = 0.5  # seconds on screen in which nothing can be read
_MOST_LINES_NAMED = 10


class SubtitleFile:
    title = None
    has_times = True

    def __init__(self, content: str) -> None:
        self._mark = MARK if content.startswith(MARK) else ""
        parts = _LINE_END.split(content.lstrip(MARK))
        self.rows, self._line_ends = parts[::2], parts[1::2]
        self.format = subtitle_format(self.rows)
        self.cues = read_cues(self.rows, self.format)

    @property
    def is_mostly_prose(self) -> bool:
        """A text may quote some times, and then has more lines of words before them than cues."""
        before = self.rows[: min(cue.row for cue in self.cues)]
        lines = sum(any(map(str.isalpha, row)) for row in before)
        return self.format == "srt" and lines >= len(self.cues)

    @property
    def has_speakers(self) -> bool:
        return any(voice.speaker for cue in self.cues for voice in cue.voices)

    @property
    def spoken_text(self) -> str:
        """Each voice of a cue is a paragraph, and starts on its own line, which warnings name."""
        parts, row = [], 0
        for cue in (cue for cue in self.cues if cue.voices):
            ahead = max(cue.text_rows[0] - row, 0)
            parts += ["\n" * ahead, *(f"\f{_text_of(voice)}" for voice in cue.voices)]
            row += ahead
        return "".join(parts)

    def transcript(self) -> Transcript:
        return transcript_of(
            replace(
                new_segment(_text_of(voice), max(start, 0), start + duration, voice.speaker),
                lines=voice.lines,
            )
            for voice, start, duration in _timed_voices(self.cues)
        )

    def restore(self, result: Transcript) -> Transcript:
        """Each segment takes its cue's lines, and its time on screen if there is room for that."""
        parts = _timed_voices(self.cues)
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
        result = with_turns(replace(result, segments=tuple(segments)))
        return replace(result, warnings=(*result.warnings, *self._report_glimpses(result)))

    def retimed(self, result: Transcript) -> str:
        """The subtitle file with nothing changed but its times, so its markup and layout stay."""
        rows = list(self.rows)
        for cue, times in zip(self.cues, self._cue_times(result), strict=True):
            move_cue(rows, cue, *times, self.format)
        return self._mark + "".join(map("".join, zip_longest(rows, self._line_ends, fillvalue="")))

    def _cue_times(self, result: Transcript) -> list[tuple[float, float]]:
        """A cue without text has no segment, and moves as far as the one before it did."""
        first = next(cue for cue in self.cues if cue.voices)
        shift, clock, used = result.segments[0].start - first.start, 0.0, 0
        times = []
        for cue in self.cues:
            if own := result.segments[used : used + len(cue.voices)]:
                start, clock, shift = own[0].start, own[-1].end, own[0].start - cue.start
                used += len(own)
            else:
                is_last = used == len(result.segments)
                latest = result.duration if is_last else result.segments[used].start
                room = min(max(cue.end - cue.start, 0), _GAP)  # VTT forbids a cue of no duration
                start = min(max(min(cue.start + shift, latest - room), clock), latest)
                clock = min(max(cue.end + shift, start + room), latest)
            times.append((start, clock))
        return times

    def _report_glimpses(self, result: Transcript) -> list[str]:
        lines = [
            str(cue.text_rows[0] + 1)
            for cue, (start, end) in zip(self.cues, self._cue_times(result), strict=True)
            if cue.voices and end - start < min(_GLIMPSE, (cue.end - cue.start) / 2)
        ]
        named = ", ".join(lines[:_MOST_LINES_NAMED]) + " ..." * (len(lines) > _MOST_LINES_NAMED)
        message = f"{len(lines)} of {len(self.cues)} cues have no room, and show for under"
        return [f"{message} {_GLIMPSE} s: see line {named}"] if lines else []


def _text_of(voice: Voice) -> str:
    text = ""
    for line in voice.lines:
        text += space_between(text[-20:], line) + line
    return text


def _timed_voices(cues: list[FileCue]) -> list[tuple[Voice, float, float]]:
    """With its start and duration. The voices of one cue share its time."""
    return [
        (voice, cue.start + index * share, share)
        for cue in cues
        for index, voice in enumerate(cue.voices)
        for share in [(cue.end - cue.start) / len(cue.voices)]
    ]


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
