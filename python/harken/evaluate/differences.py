"""A transcript against its reference, as HTML. Both are normalised, as they were for scoring."""

from collections.abc import Iterator
from html import escape
from itertools import groupby

from harken.evaluate.scoring import align, is_scored_by_character, words

_CONTEXT = 20  # units kept on either side of a long stretch without errors


def marked_up(reference: str, hypothesis: str, language: str) -> str:
    separator = "" if is_scored_by_character(language) else " "
    expected, found = words(reference, language), words(hypothesis, language)
    pairs = [
        ("" if i is None else expected[i], "" if j is None else found[j])
        for i, j in align(expected, found)
    ]

    def pieces() -> Iterator[str]:
        for is_right, run in groupby(pairs, key=lambda pair: pair[0] == pair[1]):
            missed, written = (list(filter(None, side)) for side in zip(*run, strict=True))
            if is_right:
                if len(missed) > 3 * _CONTEXT:
                    missed[_CONTEXT:-_CONTEXT] = ["…"]
                yield escape(separator.join(missed))
                continue
            for tag, units in (("del", missed), ("ins", written)):
                if units:
                    yield f"<{tag}>{escape(separator.join(units))}</{tag}>"

    return separator.join(pieces())
