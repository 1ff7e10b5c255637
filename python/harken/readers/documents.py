"""A text in lines and paragraphs, apart from its title, names and notes."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import NamedTuple, Self

from harken._core import one_line, paragraphs
from harken.readers.file_cues import to_seconds
from harken.readers.segments import new_segment, transcript_of, with_turns
from harken.results import Transcript

LABEL = re.compile(r"\s*(?:- )?\[((?:[^\[\]]|\[[^\[\]]{0,50}\]){1,200})\]:(?:\s+|$)")
PARAGRAPH_TIME = r"\d{2,4}:\d\d:\d\d"


class Line(NamedTuple):
    """An empty one ends a paragraph. A speaker goes on until another is named."""

    text: str
    speaker: str | None = None
    time: str | None = None  # as in `PARAGRAPH_TIME`


@dataclass(frozen=True)
class Document:
    lines: Sequence[Line]  # as the file has them, since warnings give their numbers
    title: str | None = None
    notes: Sequence[str] = ()
    saved: Transcript | None = None  # if the file has times
    format = None

    @classmethod
    def of(cls, saved: Transcript) -> Self:
        lines = []
        for first, text in paragraphs(saved.segments).items():
            lines += [Line(one_line(text), saved.segments[first].speaker or ""), Line("")]
        return cls(lines, saved=saved)

    @property
    def has_times(self) -> bool:
        return self.saved is not None

    @property
    def has_speakers(self) -> bool:
        return any(line.speaker for line in self.lines)

    @property
    def spoken_text(self) -> str:
        """A form feed before each new speaker keeps two from sharing a segment."""
        speakers = [None, *self._speakers()]
        return "".join(
            "\f" * (speakers[i] != speakers[i + 1]) + line.text + "\n"
            for i, line in enumerate(self.lines)
        )

    def restore(self, aligned: Transcript) -> Transcript:
        """Gives each segment the speaker of its line."""
        if not self.has_speakers:
            return aligned
        speakers = list(self._speakers())
        ends = list(accumulate(_count_letters(line.text) for line in self.lines))
        segments, letters = [], 0
        for segment in aligned.segments:
            speaker = speakers[min(bisect_right(ends, letters), len(ends) - 1)]
            letters += _count_letters(segment.text)
            words = tuple(replace(word, speaker=speaker) for word in segment.words or ())
            segments.append(replace(segment, speaker=speaker, words=words))
        return with_turns(replace(aligned, segments=tuple(segments)))

    def transcript(self) -> Transcript:
        """A segment for each line, at the last time that the text gives."""
        if self.saved is not None:
            return self.saved
        segments, clock, is_first = [], 0.0, True
        blocks = groupby(bool(line.text.strip()) for line in self.lines)
        has_paragraphs = sum(is_filled for is_filled, _ in blocks) > 1
        for line, speaker in zip(self.lines, self._speakers(), strict=True):
            if line.time:
                clock = to_seconds(line.time)
            if text := one_line(line.text):
                segment = new_segment(text, clock, clock, speaker)
                segments.append(
                    replace(segment, starts_paragraph=is_first if has_paragraphs else None)
                )
            is_first = not text
        return transcript_of(segments, self.notes)

    def _speakers(self) -> Iterator[str | None]:
        speaker = None
        for line in self.lines:
            speaker = speaker if line.speaker is None else line.speaker
            yield speaker or None


def read_plain(rows: list[str]) -> Document:
    return Document([labelled(row) for row in rows])


def labelled(text: str) -> Line:
    label = LABEL.match(text)
    return Line(text[label.end() :], label[1].strip()) if label else Line(text)


def _count_letters(text: str) -> int:
    return sum(map(str.isalnum, text))
