"""A broadcaster's check of a subtitle file, which shares no code with Harken."""

import unicodedata
from collections import Counter
from itertools import zip_longest

import srt

LIMITS = {"en": (42, 20), "ja": (26, 7), "th": (35, 20), "zh": (32, 11)}
SHORTEST, LONGEST, GAP = 5 / 6, 7, 2 / 24
ROUNDING = 0.0015


def visible(text):
    return [c for c in text if unicodedata.category(c) not in ("Mn", "Cf")]


def width(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in visible(line))


def faults(text, language):
    """How many cues break each rule. "fast" ones had no silence after them to extend into."""
    most_columns, most_speed = LIMITS[language]
    cues, found = list(srt.parse(text)), Counter()
    for cue, following in zip_longest(cues, cues[1:]):
        lines, seconds = cue.content.split("\n"), (cue.end - cue.start).total_seconds()
        gap = (following.start - cue.end).total_seconds() if following else float("inf")
        found["wide"] += len(lines) > 2 or max(map(width, lines)) > most_columns
        found["duration"] += not SHORTEST <= seconds <= LONGEST
        found["gap"] += gap < GAP
        if len(visible(cue.content)) > most_speed * seconds + 1e-6:
            has_room = gap > GAP + ROUNDING and seconds < LONGEST
            found["fast beside silence" if has_room else "fast"] += 1
    return +found
