"""The cues of an ASS file."""

import re
from collections.abc import Iterator

from harken._core import one_line
from harken.errors import OptionError
from harken.readers.file_cues import TIME, FileCue, Voice, to_seconds
from harken.writers.ass import ass_time

# Start, end, name and text. Every version of ASS has them in these places.
_DIALOGUE = re.compile(
    rf"\s*Dialogue:[^,]*,\s*({TIME}),\s*({TIME}),[^,]*,([^,]*),(?:[^,]*,){{4}}(.*)"
)
_DRAWING = re.compile(r"\{[^{}]{0,200}\\p[1-9][^{}]{0,200}\}[^{]*")
_MARKUP = re.compile(r"\{[^{}]*\}")


def read(rows: list[str]) -> Iterator[FileCue]:
    for index, row in enumerate(rows):
        if not row.lstrip().startswith("Dialogue:"):
            continue
        if not (fields := _DIALOGUE.match(row)):
            raise OptionError(f"line {index + 1} lacks a field, or times such as 0:00:01.00")
        text = _MARKUP.sub("", _DRAWING.sub("", fields[4]))
        text = re.sub(r"\\[nh]", " ", text)
        parts = (one_line(part.replace("\u2060", "")) for part in text.split("\\N"))
        lines = tuple(filter(None, parts))
        voices = (Voice(fields[3].strip() or None, lines),) if lines else ()
        yield FileCue(to_seconds(fields[1]), to_seconds(fields[2]), voices, index, (index,))


def move(rows: list[str], cue: FileCue, start: float, end: float) -> None:
    layer, _, _, rest = rows[cue.row].split(",", 3)
    rows[cue.row] = f"{layer},{ass_time(start)},{ass_time(end)},{rest}"
