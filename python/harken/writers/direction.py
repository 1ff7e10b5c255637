"""The direction of writing."""

from collections.abc import Iterator
from itertools import groupby
from unicodedata import bidirectional

_IS_RIGHT_TO_LEFT = {"R": True, "AL": True, "L": False}


def has_right_to_left(text: str) -> bool:
    return not text.isascii() and any(_IS_RIGHT_TO_LEFT.get(bidirectional(c)) for c in text)


def is_right_to_left(text: str) -> bool:
    """By most of its letters, since a sentence may begin with a foreign name."""
    letters = [_IS_RIGHT_TO_LEFT.get(bidirectional(c)) for c in text * has_right_to_left(text)]
    return letters.count(True) > letters.count(False)


def directed_runs(text: str, base: bool) -> Iterator[tuple[str, bool]]:
    """Parts of one direction, and whether it is right to left.

    Spaces, digits and punctuation take that of the letters on both sides, or else the `base`.
    """
    if not base and not has_right_to_left(text):
        yield text, False
        return
    groups = groupby(text, lambda character: _IS_RIGHT_TO_LEFT.get(bidirectional(character)))
    runs = [("", base), *(("".join(run), side) for side, run in groups), ("", base)]
    resolved = [
        (run, side if side is not None else bool(before) if before == after else base)
        for (_, before), (run, side), (_, after) in zip(runs, runs[1:], runs[2:], strict=False)
    ]
    for direction, parts in groupby(resolved, lambda part: part[1]):
        yield "".join(run for run, _ in parts), direction
