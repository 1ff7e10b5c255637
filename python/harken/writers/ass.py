"""Subtitles as ASS, with each word highlighted in turn."""

from collections.abc import Mapping
from typing import Any

from harken import _core
from harken.results import Transcript, all_warnings, cut_subtitles
from harken.writers.lines import shows_names

_WORD_JOINER = "\u2060"  # invisible


def karaoke(result: Transcript, title: str, limits: Mapping[str, Any]) -> str:
    from pysubs2 import Color, SSAEvent, SSAFile, SSAStyle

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
    )
    for note in all_warnings(result):
        file.append(SSAEvent(end=0, text=_as_text(_core.one_line(note)), type="Comment"))
    for start, end, _, speaker, pieces in cut_subtitles(result, limits).cues():
        # The format counts in hundredths of a second.
        first, last = round(100 * start), round(100 * end)
        edges = [first, *(min(max(round(100 * at), first), last) for _, at in pieces), last]
        texts = ["", *(_as_text(text) for text, _ in pieces)]
        timed = zip(texts, edges, edges[1:], strict=False)
        text = "".join(f"{{\\k{max(until - since, 0)}}}{text}" for text, since, until in timed)
        speaker = speaker if shows_names(limits.get("speaker_labels")) else None
        name = _core.one_line(speaker or "").replace(",", " ")  # a comma ends the field
        file.append(SSAEvent(start=10 * first, end=10 * last, text=text, name=name))
    return file.to_string("ass")


def _as_text(text: str) -> str:
    """Braces open commands, and not every player knows an escape for them."""
    text = text.replace("\\", "\\" + _WORD_JOINER).replace("{", "｛").replace("}", "｝")
    return text.replace("\n", "\\N")
