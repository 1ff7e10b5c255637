"""A transcript as TSV, also after a spreadsheet has saved it, perhaps as CSV."""

import csv
import re
from collections.abc import Iterable
from itertools import product

from harken._core import one_line
from harken.errors import OptionError
from harken.readers.segments import new_segment, transcript_of
from harken.results import Transcript

_MOST_TITLE_ROWS = 20
_LEAST_SECONDS = 0.06  # that a table's longest row lasts


def read_table(rows: list[str], name: str, separators: str) -> Transcript | None:
    """None if the rows have no header."""
    for (first, row), separator in product(enumerate(rows[:_MOST_TITLE_ROWS], 1), separators):
        columns = [
            each.strip('" ').lower() for each in row.rstrip(f"{separator} ").split(separator)
        ]
        if {"start", "end", "text"} <= set(columns):
            body = rows[first:]
            quoted = csv.reader((row + "\n" for row in body), delimiter=separator, strict=True)
            try:
                return _read_rows(quoted, first, columns, name)
            except csv.Error as error:
                if separator != "\t":
                    raise OptionError(f"{name}, line {first + quoted.line_num}: {error}") from None
            # Whisper's own files have quotation marks only as text.
            return _read_rows((row.split(separator) for row in body), first, columns, name)
    return None


def _read_rows(rows: Iterable[list[str]], first: int, columns: list[str], name: str) -> Transcript:
    segments, number = [], first
    try:
        for row in rows:
            number += 1
            if any(map(str.strip, row[len(columns) :])):
                raise OptionError(f"row {number} of {name} has more cells than the header")
            cells = dict(zip(columns, map(_cell, row), strict=False))
            if any(cells.values()):
                start, end = (int(cells[key].removesuffix(".0")) / 1000 for key in ("start", "end"))
                speaker = cells.get("speaker") or None
                segments.append(new_segment(cells["text"], max(start, 0), end, speaker))
    except OptionError:
        raise
    except (KeyError, ValueError, OverflowError):
        raise OptionError(
            f"row {number} of {name} needs a start and an end in whole milliseconds, and a text"
        ) from None
    if 0 < max((each.end - each.start for each in segments), default=0) < _LEAST_SECONDS:
        raise OptionError(f"the times in {name} seem to be seconds, but must be milliseconds")
    return transcript_of(sorted(segments, key=lambda segment: segment.start))


def _cell(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from evaluating it."""
    return re.sub("^'(?=[-=+@])", "", one_line(text))
