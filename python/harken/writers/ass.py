"""Subtitles as ASS, with each word highlighted in turn."""

from collections.abc import Mapping
from typing import Any

from harken import _core
from harken.results import Transcript, all_warnings, cut_subtitles
from harken.writers.direction import has_right_to_left
from harken.writers.lines import shows_names

_WORD_JOINER = "\u2060"  # invisible


def karaoke(result: Transcript, title: str, limits: Mapping[str, Any]) -> str:
    from pysubs2 import Color, SSAFile, SSAStyle

    limits = {**limits, "subtitle_style": limits.get("subtitle_style") or "broadcast"}
    file = SSAFile()
    file.info.update(Title=_core.one_line(title), PlayResX="1280", PlayResY="720", WrapStyle="0")
    # A word has the secondary colour until it is spoken.
    file.styles["Default"] = SSAStyle(
        fontsize=44,
        primarycolor=Color(255, 221, 0),
        secondarycolor=Color(255, 255, 255),
        shadow=0,
        marginv=40,
        # Otherwise libass lays out the text between two tags on its own, from left to right.
        encoding=-1 if any(has_right_to_left(segment.text) for segment in result.segments) else 1,
    )
    # The library's own events stop at ten hours.
    events = [
        _event("Comment", 0, 0, "", _as_text(_core.one_line(n))) for n in all_warnings(result)
    ]
    for start, end, _, speaker, pieces in cut_subtitles(result, limits).cues():
        # The format counts in hundredths of a second.
        first, last = round(100 * start), round(100 * end)
        edges = [first, *(min(max(round(100 * at), first), last) for _, at in pieces), last]
        texts = ["", *(_as_text(text) for text, _ in pieces)]
        timed = zip(texts, edges, edges[1:], strict=False)
        text = "".join(f"{{\\k{max(until - since, 0)}}}{text}" for text, since, until in timed)
        speaker = speaker if shows_names(limits.get("speaker_labels")) else None
        name = _core.one_line(speaker or "").replace(",", " ")  # a comma ends the field
        events.append(_event("Dialogue", first / 100, last / 100, name, text))
    return file.to_string("ass") + "".join(events)


def _event(kind: str, start: float, end: float, name: str, text: str) -> str:
    return f"{kind}: 0,{ass_time(start)},{ass_time(end)},Default,{name},0,0,0,,{text}\n"


def ass_time(seconds: float) -> str:
    whole, hundredths = divmod(max(round(100 * seconds), 0), 100)
    return f"{whole // 3600}:{whole // 60 % 60:02d}:{whole % 60:02d}.{hundredths:02d}"


def _as_text(text: str) -> str:
    """Braces open commands, and not every player knows an escape for them."""
    text = text.replace("\\", "\\" + _WORD_JOINER).replace("{", "｛").replace("}", "｝")
    return text.replace("\n", "\\N")
