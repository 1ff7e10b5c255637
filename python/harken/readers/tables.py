"""A transcript as TSV, also after a spreadsheet has saved it."""

import csv
import re

from harken._core import one_line
from harken.errors import OptionError
from harken.readers.segments import new_segment, transcript_of
from harken.results import Transcript

_MOST_TITLE_ROWS = 20


def read_table(rows: list[str], name: str) -> Transcript | None:
    """None if the rows have no header."""
    for first, row in enumerate(rows[:_MOST_TITLE_ROWS], 1):
        columns = [column.strip('" ').lower() for column in row.split("\t")]
        if {"start", "end", "text"} <= set(columns):
            try:
                return _read_rows(rows, first, columns, name, has_quoting=True)
            except csv.Error:  # Whisper's own files have quotation marks only as text
                return _read_rows(rows, first, columns, name, has_quoting=False)
    return None


def _read_rows(
    rows: list[str], first: int, columns: list[str], name: str, *, has_quoting: bool
) -> Transcript:
    quoted = csv.reader((row + "\n" for row in rows[first:]), "excel-tab", strict=True)
    segments, number = [], first
    try:
        for row in quoted if has_quoting else (row.split("\t") for row in rows[first:]):
            number += 1
            cells = dict(zip(columns, map(_cell, row), strict=False))
            if any(cells.values()):
                start, end = (int(cells[key].removesuffix(".0")) / 1000 for key in ("start", "end"))
                speaker = cells.get("speaker") or None
                segments.append(new_segment(cells["text"], max(start, 0), end, speaker))
    except (KeyError, ValueError, OverflowError):
        raise OptionError(
            f"row {number} of {name} needs a start and an end in whole milliseconds, and a text"
        ) from None
    return transcript_of(sorted(segments, key=lambda segment: segment.start))


def _cell(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from evaluating it."""
    return re.sub("^'(?=[-=+@])", "", one_line(text))
