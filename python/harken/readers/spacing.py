"""Where words are parted by spaces, and where a script has none."""

import re

# The ranges of the core's `written_without_spaces`.
_UNSPACED = (
    "\u0e00-\u109f\u1780-\u17ff\u2e80-\u312f\u3190-\u9fff\uf900-\ufaff\uff00-\uff60"
    "\U00020000-\U0003ffff"
)
_SHARED_MARKS = "\"'\u201c\u201d\u2018\u2019\u2026"  # used in scripts of both kinds
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_WORD = re.compile(rf"\s*(?:[{_UNSPACED}]|[^\s{_UNSPACED}]+)")


def split_words(text: str) -> list[str]:
    """Each with the space before it. Where a script has none, each character is a word."""
    return _WORD.findall(text.rstrip())


def space_between(before: str, after: str) -> str:
    """What must come between two segments, since an edited one may lack its leading space."""
    if not before or not after or before[-1].isspace() or after[0].isspace():
        return ""
    sides = before.rstrip(_SHARED_MARKS)[-1:] + after.lstrip(_SHARED_MARKS)[:1]
    return "" if after[0] in ".,!?:;%)]" or _IS_UNSPACED.search(sides) else " "
