"""Times the words of an edited passage. Those that are as the model wrote them keep their times."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, islice

import regex

from harken import Word
from harken.server.library.passages import TimedWord
from harken.server.library.terms import UNSPACED, tokens

# Where a script has no spaces, each character counts as a word.
_WORD = regex.compile(rf"(?V1)\s*(?:{UNSPACED}[\p{{M}}\p{{P}}]*|[^\s{UNSPACED}]+)")
_SPACES = regex.compile(r"[\s\p{Cc}]+")
_STARTS_UNSPACED = regex.compile(rf"(?V1)\p{{P}}*{UNSPACED}")
_SHORTEST = 0.02  # seconds that a word keeps when a new one takes from its time
_FASTEST = 100  # characters a second; aligning a longer text would be slow, and would fail

# Times a text within the passage's audio, or gives None if it cannot.
Aligner = Callable[[str], Sequence[Word] | None]


def tidied(text: str) -> str:
    """With single spaces, and one at the start where the script has them, as in any segment."""
    text = _SPACES.sub(" ", text).rstrip()
    return text if not text or text[0] == " " or _STARTS_UNSPACED.match(text) else f" {text}"


def retime(
    original: Sequence[TimedWord], texts: Sequence[str], span: tuple[float, float], align: Aligner
) -> list[list[TimedWord]]:
    """The words of each tidied text, in order and within the span."""
    split = [_WORD.findall(text) for text in texts]
    new, old = [word for words in split for word in words], _recut(original)
    sides = ([_letters(word[0]) for word in old], list(map(_letters, new)))
    changes = SequenceMatcher(None, *sides, autojunk=False).get_opcodes()
    is_rewritten = any(change[0] in ("replace", "insert") for change in changes)
    can_be_said = sum(map(len, new)) <= _FASTEST * (span[1] - span[0] + 1)
    aligned = _aligned(new, align) if is_rewritten and can_be_said else None

    timed: list[TimedWord] = []
    for kind, old_first, old_end, first, end in changes:
        if kind == "equal":
            kept = zip(new[first:end], old[old_first:old_end], strict=True)
            timed += [(text, *was[1:3], was[3] if text == was[0] else 1) for text, was in kept]
        elif first < end:
            before = old[old_first - 1][1:3] if old_first else (span[0] - _SHORTEST, span[0])
            after = old[old_end][1:3] if old_end < len(old) else (span[1], span[1] + _SHORTEST)
            gap = (before[1], after[0])
            if old_first < old_end:
                gap = (old[old_first][1], old[old_end - 1][2])
            run = aligned[first:end] if aligned else []
            if all(start == stop for _, start, stop, _ in run):
                run = _spread(new[first:end], *gap)
            limits = (before[0] + _SHORTEST, after[1] - _SHORTEST)
            run = [(w[0], _within(w[1], *limits), _within(w[2], *limits), 1) for w in run]
            if timed:
                timed[-1] = (*timed[-1][:2], min(timed[-1][2], run[0][1]), timed[-1][3])
            timed += run
    words = iter(_in_order(timed, span))
    return [list(islice(words, len(own))) for own in split]


def _letters(word: str) -> str:
    return "".join(token.term for token in tokens(word)) or word


def _within(time: float, earliest: float, latest: float) -> float:
    return round(max(earliest, min(time, latest)), 3)


def _in_order(words: Sequence[TimedWord], span: tuple[float, float]) -> list[TimedWord]:
    ordered, clock = [], span[0]
    for text, start, end, probability in words:
        start = _within(start, clock, span[1])
        clock = _within(end, start, span[1])
        ordered.append((text, start, clock, probability))
    return ordered


def _spread(words: Sequence[str], start: float, end: float) -> list[TimedWord]:
    edges = [0, *accumulate(map(len, words))]
    times = [start + (end - start) * edge / edges[-1] for edge in edges]
    return [(word, times[n], times[n + 1], 1) for n, word in enumerate(words)]


def _recut(words: Sequence[TimedWord]) -> list[TimedWord]:
    """The same text and times, cut into words as edited text is."""
    characters = [
        (character, since, until, probability)
        for text, start, end, probability in words
        for character, since, until, _ in [
            *((space, start, start, 0) for space in text[: len(text) - len(text.lstrip())]),
            *(_spread(text.lstrip(), start, end) if text.strip() else ()),
        ]
    ]
    runs = (characters[m.start() : m.end()] for m in _WORD.finditer("".join(w[0] for w in words)))
    return [
        ("".join(c[0] for c in run), run[0][1], run[-1][2], min(c[3] for c in run)) for run in runs
    ]


def _aligned(words: Sequence[str], align: Aligner) -> list[TimedWord] | None:
    """A word that was not heard has no duration."""
    found = _recut([(w.word, w.start, w.end, 1) for w in align("".join(words)) or ()])
    if len(found) != len(words):
        return None
    return [(word, *times[1:]) for word, times in zip(words, found, strict=True)]
