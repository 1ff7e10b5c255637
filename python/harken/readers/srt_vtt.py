"""The cues of an SRT or VTT file."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise

from harken._core import one_line
from harken.errors import OptionError
from harken.readers.file_cues import TIME, FileCue, Voice, to_seconds

# Word processors turn the arrow's hyphens into a dash, and shifting a file can leave a minus.
_ARROW = "(?:[-\u2013\u2014]{1,3}>|\u2192)"
_TIMES = re.compile(rf"\s*(-?{TIME})\s*{_ARROW}\s*(-?{TIME})")
_ATTEMPT_AT_TIMES = re.compile(rf"\s*-?(?:\d+:-?\d[-\d:.,; ]*{_ARROW}|{TIME}\D{{1,9}}\d+:\d)")
_INLINE_TIME = re.compile(rf"<({TIME})>")
_MARKUP = re.compile(r"</?[A-Za-z\d][^<>]{0,200}>|\{\\[^{}]{0,200}\}|[\u2060\ufeff]")
_VOICE = re.compile(r"<v(?:\.[\w.]+)?\s([^<>]{1,200})>")


def read(rows: list[str], vtt: bool) -> Iterator[FileCue]:
    timed = {index: times for index, row in enumerate(rows) if (times := _TIMES.match(row))}
    for index, row in enumerate(rows if timed else ()):
        if index not in timed and _ATTEMPT_AT_TIMES.match(row):
            raise OptionError(
                f"the times in line {index + 1} are not like 00:00:01,000 --> 00:00:02,500"
            )
    for index, following in pairwise([*timed, len(rows)]):
        if not all(":" in setting for setting in rows[index][timed[index].end() :].split()):
            raise OptionError(f"line {index + 1} has text after its times; give that its own line")
        own = _text_rows(rows, index + 1, following, vtt)
        voices = tuple(_voices("\n".join(rows[row] for row in own), vtt))
        start, end = map(to_seconds, timed[index].groups())
        yield FileCue(start, end, voices, index, own)


def move(rows: list[str], cue: FileCue, start: float, end: float, vtt: bool) -> None:
    """Rewrites its times, and those within its text. Any settings after them stay."""
    mark = "." if vtt else ","

    def written(seconds: float) -> str:
        whole, milliseconds = divmod(round(1000 * seconds), 1000)
        return (
            f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d}{mark}{milliseconds:03d}"
        )

    def moved(time: re.Match[str]) -> str:
        return f"<{written(min(start + max(to_seconds(time[1]) - cue.start, 0), end))}>"

    rows[cue.row] = _TIMES.sub(f"{written(start)} --> {written(end)}", rows[cue.row], count=1)
    for row in cue.text_rows:
        rows[row] = _INLINE_TIME.sub(moved, rows[row])


def _text_rows(rows: list[str], first: int, end: int, vtt: bool) -> tuple[int, ...]:
    """SRT's text runs on to the next cue. VTT has notes and names of cues after an empty line."""
    own: list[int] = []
    for index in range(first, end):
        if rows[index].strip():
            own.append(index)
        elif vtt and (own or not rows[index]):  # YouTube begins a cue with a line of one space
            break
    # The next cue's number, before which the empty line may be missing.
    if own and end < len(rows) and rows[own[-1]].strip("\ufeff \t").isdecimal():
        stands_apart = len(own) > 1 and own[-2] < own[-1] - 1
        if stands_apart or own[-1] == end - 1:
            own.pop()
    return tuple(own)


def _voices(text: str, vtt: bool) -> Iterator[Voice]:
    unescape = html.unescape if vtt else str

    def plain(marked: str) -> tuple[str, ...]:
        lines = (one_line(unescape(_MARKUP.sub("", line))) for line in marked.split("\n"))
        return tuple(filter(None, lines))

    tags = list(_VOICE.finditer(text))
    # A mark such as a dash before the first tag belongs to that voice.
    speaker, first = (tags[0][1] if tags else None), 0
    for tag in [*tags[1:], None]:
        if tag and tag[1] == speaker:
            continue
        end = tag.start() if tag else len(text)
        line_start = text.rfind("\n", first, end) + 1
        if tag and line_start and not any(map(str.isalnum, "".join(plain(text[line_start:end])))):
            end = line_start
        if lines := plain(text[first:end]):
            yield Voice(speaker and unescape(speaker).strip(), lines)
        speaker, first = (tag[1] if tag else None), end
