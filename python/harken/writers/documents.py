"""Transcripts to read: a title and paragraphs, in Markdown or for Word."""

import io
import re
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from harken._core import one_line, paragraphs
from harken.errors import HarkenError
from harken.results import Transcript, all_warnings
from harken.writers.direction import directed_runs, is_right_to_left
from harken.writers.lines import shows_names

_EAST_ASIAN = ("ja", "ko", "yue", "zh")


def _paragraphs(
    result: Transcript, times: bool, labels: str | None
) -> Iterator[tuple[str, str, str, str]]:
    """Each one's time if it is wanted, its speaker if that has changed, its text and language."""
    speaker = None
    for first, text in paragraphs(result.segments).items():
        segment = result.segments[first]
        name = one_line(segment.speaker or "") if segment.speaker != speaker else ""
        speaker = segment.speaker
        minutes, seconds = divmod(int(segment.start), 60)
        time = f"{minutes // 60:02d}:{minutes % 60:02d}:{seconds:02d}" if times else ""
        dash = "\u2013 " if name and labels == "dashes" else ""
        # Dictation leaves line breaks in the text.
        first_line, *others = [one_line(line) for line in text.split("\n") if line.strip()] or [""]
        yield time, name if shows_names(labels) else "", dash + first_line, segment.language
        yield from (("", "", line, segment.language) for line in others)


def markdown(result: Transcript, title: str, times: bool, labels: str | None) -> str:
    blocks = [f"# {_escaped(one_line(title))}"]
    for time, name, text, _ in _paragraphs(result, times, labels):
        parts = [time and f"`{time}`", name and f"**{_escaped(name)}:**", _escaped(text)]
        blocks.append(" ".join(filter(None, parts)))
    if notes := all_warnings(result):
        blocks += ["## Notes", "\n".join(f"- {_escaped(one_line(note))}" for note in notes)]
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    """What CommonMark or GitHub would take for markup: anywhere, or at the start of a line."""
    text = re.sub(r"[\\`*_\[\]<>&#|~$]", r"\\\g<0>", text)
    return re.sub(r"^(\d*)([-+=]|[.)](?= |$))", r"\1\\\2", text)


def require_docx() -> None:
    if not find_spec("docx"):
        raise HarkenError("docx needs the documents extra; run `pip install 'harken[documents]'`")


def docx(result: Transcript, title: str, times: bool, labels: str | None) -> bytes:
    require_docx()
    from docx import Document

    document = Document()
    properties = document.core_properties
    properties.author = properties.comments = ""  # the library's template names the library
    properties.title = _for_xml(one_line(title))[:255]
    for spacing in document.styles["Title"].element.xpath("w:rPr/w:spacing"):
        spacing.getparent().remove(spacing)  # it pulls joined letters apart, as in Arabic
    _fill(document.add_heading(level=0), "", "", one_line(title), "")
    for parts in _paragraphs(result, times, labels):
        _fill(document.add_paragraph(), *parts)
    if notes := all_warnings(result):
        document.add_heading("Notes", level=2)
        for note in notes:
            document.add_paragraph(_for_xml(one_line(note)), style="List Bullet")
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _fill(paragraph: Any, time: str, name: str, text: str, language: str) -> None:
    """Word finds neither a text's direction nor its language by itself."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import RGBColor

    if is_reversed := is_right_to_left(text):
        paragraph._p.get_or_add_pPr().append(OxmlElement("w:bidi"))
    if time:
        clock = paragraph.add_run(f"{time}  ")
        clock.font.color.rgb, clock.font.rtl = RGBColor(0x66, 0x66, 0x66), is_reversed or None
    for own, is_bold in (name and f"{name}: ", True), (text, None):
        for part, is_rtl in directed_runs(_for_xml(own), is_reversed) if own else ():
            run = paragraph.add_run(part)
            run.bold, run.font.cs_bold, run.font.rtl = is_bold, is_bold, is_rtl or None
            if not is_bold and is_rtl == is_reversed and re.fullmatch("[a-z]{2,3}", language):
                slot = "bidi" if is_rtl else "eastAsia" if language in _EAST_ASIAN else "val"
                mark = OxmlElement("w:lang", {qn(f"w:{slot}"): language})
                run._r.get_or_add_rPr().append(mark)


def _for_xml(text: str) -> str:
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
