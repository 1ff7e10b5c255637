"""Makes a segment's words and lines follow its text and times, which a user may have edited."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from harken.readers.spacing import split_words
from harken.results import Segment, Word

_ROUNDING = 0.02  # seconds by which a word may pass its segment's edge


def reconciled(segment: Segment) -> Segment:
    """A segment that was not edited is returned as it is."""
    words, lines = segment.words, segment.lines
    if words and (
        words[0].start < segment.start - _ROUNDING or words[-1].end > segment.end + _ROUNDING
    ):
        words = _moved_within(words, segment)
    is_reworded = False
    if words and "".join([word.word for word in words]).strip() != segment.text.strip():
        words, is_reworded = _reworded(words, segment), True
    if lines and (is_reworded or "".join("".join(lines).split()) != "".join(segment.text.split())):
        lines = _broken_like(lines, segment.text)
    if words is segment.words and lines is segment.lines:
        return segment
    return replace(segment, words=words, lines=lines)


def _moved_within(words: Sequence[Word], segment: Segment) -> tuple[Word, ...]:
    """By as little as will do, and closer together if they must be."""
    first, length = words[0].start, words[-1].end - words[0].start
    scale = min(1, (segment.end - segment.start) / length) if length > 0 else 0
    start = max(segment.start, min(first, segment.end - scale * length))

    def moved(time: float) -> float:
        return round(start + scale * (time - first), 3)

    return tuple(replace(word, start=moved(word.start), end=moved(word.end)) for word in words)


def _reworded(words: Sequence[Word], segment: Segment) -> tuple[Word, ...]:
    """Unchanged words keep their times, and new ones share the time of those that they replace."""
    old = [part for word in words for part in _spread(split_words(word.word), word)]
    new = split_words(segment.text)
    matcher = SequenceMatcher(None, [_letters(w.word) for w in old], list(map(_letters, new)))
    heard = any(word.heard for word in words)
    timed: list[Word] = []
    for kind, old_first, old_end, first, end in matcher.get_opcodes():
        was, texts = old[old_first:old_end], new[first:end]
        if kind == "equal":
            timed += (replace(word, word=text) for word, text in zip(was, texts, strict=True))
            continue
        if was:
            since, until = was[0].start, was[-1].end
        else:
            since = old[old_first - 1].end if old_first else segment.start
            until = old[old_end].start if old_end < len(old) else segment.end
        timed += _spread(texts, Word("", since, max(since, until), 1.0, segment.speaker, heard))
    return tuple(timed)


def _letters(word: str) -> str:
    return "".join(filter(str.isalnum, word)).casefold() or word.strip()


def _spread(texts: Sequence[str], whole: Word) -> list[Word]:
    edges = list(accumulate(map(len, texts)))
    inner = (round(whole.start + (whole.end - whole.start) * e / edges[-1], 3) for e in edges[:-1])
    spans = pairwise([whole.start, *inner, whole.end])
    return [
        replace(whole, word=text, start=start, end=end)
        for text, (start, end) in zip(texts, spans, strict=False)
    ]


def _broken_like(lines: Sequence[str], text: str) -> tuple[str, ...] | None:
    """Each line but the last keeps its number of words."""
    words = split_words(text)
    edges = [0, *accumulate(len(split_words(line)) for line in lines[:-1]), len(words)]
    broken = ("".join(words[first:end]).strip() for first, end in pairwise(edges))
    return tuple(filter(None, broken)) or None
