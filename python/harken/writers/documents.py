"""Transcripts to read: a title and paragraphs, in Markdown or for Word."""

import io
import re
from collections.abc import Iterator
from importlib.util import find_spec

from harken._core import one_line, paragraphs
from harken.errors import HarkenError
from harken.results import Transcript, all_warnings
from harken.writers.lines import shows_names


def _paragraphs(
    result: Transcript, times: bool, labels: str | None
) -> Iterator[tuple[str, str, str]]:
    """Each one's time if it is wanted, its speaker if that has changed, and its text."""
    speaker = None
    for first, text in paragraphs(result.segments).items():
        segment = result.segments[first]
        name = one_line(segment.speaker or "") if segment.speaker != speaker else ""
        speaker = segment.speaker
        minutes, seconds = divmod(int(segment.start), 60)
        time = f"{minutes // 60:02d}:{minutes % 60:02d}:{seconds:02d}" if times else ""
        dash = "\u2013 " if name and labels == "dashes" else ""
        yield time, name if shows_names(labels) else "", dash + one_line(text)


def markdown(result: Transcript, title: str, times: bool, labels: str | None) -> str:
    blocks = [f"# {_escaped(one_line(title))}"]
    for time, name, text in _paragraphs(result, times, labels):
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
    from docx.shared import RGBColor

    document = Document()
    properties = document.core_properties
    properties.author = properties.comments = ""  # the library's template names the library
    properties.title = _for_xml(one_line(title))[:255]
    document.add_heading(_for_xml(one_line(title)), level=0)
    for time, name, text in _paragraphs(result, times, labels):
        paragraph = document.add_paragraph()
        if time:
            paragraph.add_run(f"{time}  ").font.color.rgb = RGBColor(0x66, 0x66, 0x66)
        if name:
            paragraph.add_run(_for_xml(f"{name}: ")).bold = True
        paragraph.add_run(_for_xml(text))
    if notes := all_warnings(result):
        document.add_heading("Notes", level=2)
        for note in notes:
            document.add_paragraph(_for_xml(one_line(note)), style="List Bullet")
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _for_xml(text: str) -> str:
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
